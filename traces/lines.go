package traces

import "bytes"

// lineCounter turns rising offsets in what was written to it into line numbers.
type lineCounter struct {
	written int64
	ahead   []int64 // the offsets of the newlines not yet passed
	passed  int
}

func (c *lineCounter) Write(text []byte) (int, error) {
	for line := range bytes.Lines(text) {
		if c.written += int64(len(line)); line[len(line)-1] == '\n' {
			c.ahead = append(c.ahead, c.written-1)
		}
	}
	return len(text), nil
}

func (c *lineCounter) lineAt(offset int64) int {
	for len(c.ahead) > 0 && c.ahead[0] < offset {
		c.ahead, c.passed = c.ahead[1:], c.passed+1
	}
	return c.passed + 1
}
