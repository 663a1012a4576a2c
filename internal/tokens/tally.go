package tokens

import (
	"bytes"
	"context"
	"hash/maphash"
	"math/bits"

	"github.com/kernelframe/kernelframe/internal/buffers"
)

// Tally counts the texts of one turn, and takes the count of each line that the last turn had from
// there. It is working memory, which can serve many counters in turn. The zero Tally is ready to use.
type Tally struct {
	counter *Counter
	table   []entry // by key, and at most half full
	room    int
	lines   []entry // of this turn
}

// Lines shorter than this are as quick to count again, and so many bound the memory.
const (
	leastLine = 12
	mostLines = 1 << 17
)

// Start begins a turn, with room for the lines of this text and about as many again.
func (t *Tally) Start(c *Counter, text []byte) {
	if c.start(); c.linesIn != c.Vocabulary {
		c.lines, c.linesIn = nil, c.Vocabulary
	}
	expected := min(bytes.Count(text, []byte("\n")), len(text)/leastLine, mostLines)
	t.counter, t.lines = c, t.lines[:0]
	t.table = buffers.Zeroed(t.table, 2<<bits.Len(uint(len(c.lines)+expected)))
	t.room = len(t.table)/2 - len(c.lines)
	for _, line := range c.lines {
		*t.find(line) = line
	}
}

// find returns the slot that has an entry's key, or the free one where it belongs.
func (t *Tally) find(key entry) *entry {
	for at := int(key >> countBits); ; at++ {
		if slot := &t.table[at&(len(t.table)-1)]; *slot == 0 || slot.hasKey(key) {
			return slot
		}
	}
}

// Count returns what Counter.Count does.
func (t *Tally) Count(ctx context.Context, text []byte) (count int, approximate bool) {
	for len(text) > 0 {
		line := text[:lineEnd(text)]
		text = text[len(line):]
		key := entry(maphash.Bytes(t.counter.seed, line))
		slot := t.find(key)
		known := *slot
		if known == 0 {
			n, inParts := t.counter.countLine(ctx, line)
			if inParts || n > mostCount || len(line) < leastLine || ctx.Err() != nil {
				count, approximate = count+n, approximate || inParts
				continue
			}
			if known = key.with(n); t.room > 0 {
				*slot, t.room = known, t.room-1
			}
		}
		if count += known.count(); len(t.lines) < mostLines {
			t.lines = buffers.Push(t.lines, known)
		}
	}
	return count, approximate
}

// Finish leaves this turn's lines with the counter.
func (t *Tally) Finish() {
	t.counter.lines, t.counter = buffers.Keep(t.counter.lines, t.lines), nil
}
