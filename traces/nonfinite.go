package traces

import (
	"bytes"

	"golang.org/x/text/transform"
)

// nonFinite is the numbers that Python writes and JSON lacks, each with what the Python client sends for it.
var nonFinite = map[byte]struct{ word, sent string }{
	'N': {"NaN", `"UNKNOWN"`},
	'I': {"Infinity", `"Infinity"`},
	'-': {"-Infinity", `"-Infinity"`},
}

// nonFiniteQuoter replaces those words wherever they stand outside a string.
type nonFiniteQuoter struct{ inString, escaped bool }

func (q *nonFiniteQuoter) Reset() { *q = nonFiniteQuoter{} }

func (q *nonFiniteQuoter) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	for read < len(src) {
		if len(dst)-written < len(`"-Infinity"`) {
			return written, read, transform.ErrShortDst
		}
		c := src[read]
		switch {
		case q.escaped:
			q.escaped = false
		case c == '"':
			q.inString = !q.inString
		case q.inString:
			q.escaped = c == '\\'
		case c == 'N' || c == 'I' || c == '-':
			number, rest := nonFinite[c], src[read:]
			if bytes.HasPrefix(rest, []byte(number.word)) {
				written, read = written+copy(dst[written:], number.sent), read+len(number.word)
				continue
			}
			if bytes.HasPrefix([]byte(number.word), rest) {
				if !atEOF {
					return written, read, transform.ErrShortSrc
				}
				dst[written] = '"' // the file ends inside the word, so it must read as cut off
				return written + 1, len(src), nil
			}
		}
		dst[written], written, read = c, written+1, read+1
	}
	return written, read, nil
}
