// Package tokens counts tokens exactly, as tiktoken does, at a small part of its cost. It cuts text
// where the tokenizers' own patterns always split, and remembers the counts of lines and pieces.
// Plain words are merged here, and tiktoken counts the pieces that need its pattern.
package tokens

import (
	"bytes"
	"context"
	"hash/maphash"
	"math/bits"
	"unicode/utf8"
)

const (
	// maxWord is the longest piece that is counted whole: the time grows with its square.
	maxWord = 1024
	// partSize is how much of a longer piece is counted at a time.
	partSize = 128
)

// Counter counts for one conversation. It finds only the counts that it has itself remembered, so its
// speed says nothing of what other conversations hold.
type Counter struct {
	*Vocabulary
	// MostBuckets bounds the memo of lines, most of which stand from one turn to the next. It may be 0.
	MostBuckets int
	seed        maphash.Seed
	lines       memo
	linesIn     *Vocabulary
}

// Bytes returns the memory that the counter keeps.
func (c *Counter) Bytes() int { return 32 * len(c.lines) }

// Count returns the number of tokens in text, which must be UTF-8. It is approximate only if an
// unbroken word of over 1 KiB had to be counted in parts. Once ctx has ended, it stops short.
func (c *Counter) Count(ctx context.Context, text []byte) (count int, approximate bool) {
	if c.seed == (maphash.Seed{}) {
		c.seed = maphash.MakeSeed()
	}
	least := min(bytes.Count(text, []byte("\n"))*3/4, len(text)/16, max(c.MostBuckets-1, 0)) // about a bucket for each line
	if buckets := 1 << bits.Len(uint(least)); buckets > len(c.lines) || c.linesIn != c.Vocabulary {
		c.lines, c.linesIn = make(memo, buckets), c.Vocabulary
	}
	for len(text) > 0 {
		line := text[:lineEnd(text)]
		key := maphash.Bytes(c.seed, line)
		n, inParts := c.lines.get(key), false
		if n == 0 {
			if n, inParts = c.countLine(ctx, line); !inParts && n <= mostCount && ctx.Err() == nil {
				c.lines.put(key, n)
			}
		}
		count, approximate, text = count+n, approximate || inParts, text[len(line):]
	}
	return count, approximate
}

func (c *Counter) countLine(ctx context.Context, line []byte) (count int, approximate bool) {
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
			count += c.countPiece(ctx, piece)
		default:
			count, approximate = count+c.countInParts(ctx, piece), true
		}
	}
	return count, approximate
}

func (c *Counter) countPiece(ctx context.Context, piece []byte) int {
	// Most words are one token, and the vocabulary's entry for a common one is in the processor's cache.
	plain := isPlain(piece)
	if plain && c.rank(piece) != noRank {
		return 1
	}
	key := maphash.Bytes(c.seed, piece)
	count := c.memo.get(key)
	switch {
	case count > 0:
		return count
	case ctx.Err() != nil:
		return 0
	case plain:
		count = c.merge(piece)
	default:
		count = len(c.tokenizer.EncodeOrdinary(string(piece)))
	}
	c.memo.put(key, count)
	return count
}

func (c *Counter) countInParts(ctx context.Context, word []byte) (count int) {
	for len(word) > 0 && ctx.Err() == nil {
		end := min(partSize, len(word))
		for end < len(word) && !utf8.RuneStart(word[end]) {
			end++
		}
		count, word = count+c.countPiece(ctx, word[:end]), word[end:]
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
