// Package tokens counts tokens exactly, as tiktoken does, at a small part of its cost. It cuts text
// where the tokenizers' own patterns always split, and remembers the counts of the pieces.
package tokens

import (
	"bytes"
	"fmt"
	"sync"
	"unicode/utf8"

	"github.com/pkoukk/tiktoken-go"
	loader "github.com/pkoukk/tiktoken-go-loader"
)

const (
	// maxWord is the longest piece that is counted whole: tiktoken's time grows with its square.
	maxWord = 1024
	// partSize is how much of a longer piece is counted at a time.
	partSize = 128
)

// Counter counts in one vocabulary. It is safe for concurrent use, and keeps no text.
type Counter struct {
	encoding      *tiktoken.Tiktoken
	lines, pieces memo
}

// CL100K and O200K return the counters, and load their embedded vocabularies on first use.
var (
	CL100K = load(tiktoken.MODEL_CL100K_BASE)
	O200K  = load(tiktoken.MODEL_O200K_BASE)
)

// Without the offline loader, tiktoken would download its vocabularies.
func init() { tiktoken.SetBpeLoader(loader.NewOfflineLoader()) }

func load(name string) func() (*Counter, error) {
	return sync.OnceValues(func() (*Counter, error) {
		encoding, err := tiktoken.GetEncoding(name)
		if err != nil {
			return nil, fmt.Errorf("load the %s vocabulary: %w", name, err)
		}
		return &Counter{encoding: encoding}, nil
	})
}

// Count returns the number of tokens in text, which must be UTF-8. It is approximate only if an
// unbroken word of over 1 KiB had to be counted in parts.
func (c *Counter) Count(text []byte) (count int, approximate bool) {
	for len(text) > 0 {
		line := text[:lineEnd(text)]
		text = text[len(line):]
		key := keyOf(line)
		n, known := c.lines.get(key)
		if !known {
			var inParts bool
			if n, inParts = c.countLine(line); inParts {
				approximate = true
			} else {
				c.lines.put(key, n)
			}
		}
		count += n
	}
	return count, approximate
}

func (c *Counter) countLine(line []byte) (count int, approximate bool) {
	for len(line) > 0 {
		// Digits go three to a token, unless a digit of another script joins them.
		if digits := leadingDigits(line); digits > 0 && (digits == len(line) || line[digits] < utf8.RuneSelf) {
			count, line = count+(digits+2)/3, line[digits:]
			continue
		}
		piece := line[:pieceEnd(line)]
		line = line[len(piece):]
		switch {
		case len(piece) == 1:
			count++
		case len(piece) <= maxWord:
			count += c.countPiece(piece)
		default:
			count, approximate = count+c.countInParts(piece), true
		}
	}
	return count, approximate
}

func (c *Counter) countPiece(piece []byte) int {
	key := keyOf(piece)
	count, known := c.pieces.get(key)
	if !known {
		// Encode, unlike EncodeOrdinary, can panic on text such as <|endoftext|>.
		count = len(c.encoding.EncodeOrdinary(string(piece)))
		c.pieces.put(key, count)
	}
	return count
}

func (c *Counter) countInParts(word []byte) (count int) {
	for len(word) > 0 {
		end := min(partSize, len(word))
		for end < len(word) && !utf8.RuneStart(word[end]) {
			end++
		}
		count, word = count+c.countPiece(word[:end]), word[end:]
	}
	return count
}

// lineEnd returns the end of the first line after which no token can run on.
func lineEnd(text []byte) int {
	for end := 0; ; {
		found := bytes.IndexByte(text[end:], '\n')
		if found < 0 {
			return len(text)
		}
		if end += found + 1; startsAfresh(text[end:]) {
			return end
		}
	}
}
