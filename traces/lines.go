package traces

import (
	"bufio"
	"bytes"
	"cmp"
	"io"
	"regexp"
	"strings"
)

// lineReader counts and mends the lines of a text. It holds each line break back until more text
// follows, so that JSON that is cut off reads the same with or without one.
type lineReader struct {
	lines        *bufio.Scanner
	isPython     bool // so it may have NaN and Infinity
	pending      bytes.Buffer
	held, breaks int // line breaks that are held back, and that have been read
}

func (r *lineReader) Read(into []byte) (int, error) {
	for ; r.pending.Len() == 0; r.held++ {
		if !r.lines.Scan() {
			return 0, cmp.Or(r.lines.Err(), io.EOF)
		}
		if line := bytes.TrimRight(r.lines.Bytes(), whiteSpace); len(line) > 0 {
			if r.isPython {
				line = quoteNonFinite(line)
			}
			r.pending.WriteString(strings.Repeat("\n", r.held))
			r.pending.Write(line)
			r.held = 0
		}
	}
	n, err := r.pending.Read(into)
	r.breaks += bytes.Count(into[:n], []byte("\n"))
	return n, err
}

// lineOf returns the line on which the last part of what has been read begins.
func (r *lineReader) lineOf(last []byte) int { return 1 + r.breaks - bytes.Count(last, []byte("\n")) }

var (
	// nonFinite has the numbers that Python writes and JSON lacks, each with what the Python client sends for it.
	nonFinite = map[string]string{"NaN": `"UNKNOWN"`, "Infinity": `"Infinity"`, "-Infinity": `"-Infinity"`}
	// stringOrNonFinite also matches the start of such a number at the end of a line.
	stringOrNonFinite = regexp.MustCompile(`"(?:[^"\\]|\\.)*"?|NaN|-?Infinity|(?:Na?|-?I[nfit]*)$`)
)

func quoteNonFinite(line []byte) []byte {
	if !bytes.Contains(line, []byte("NaN")) && !bytes.Contains(line, []byte("Infinity")) && bytes.ContainsAny(line[len(line)-1:], `]},"`) {
		return line // which is much quicker
	}
	return stringOrNonFinite.ReplaceAllFunc(line, func(found []byte) []byte {
		if found[0] == '"' {
			return found
		}
		return []byte(cmp.Or(nonFinite[string(found)], `"`)) // half a word must read as cut off
	})
}
