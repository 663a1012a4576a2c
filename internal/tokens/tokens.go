// Package tokens counts tokens exactly, as tiktoken does, at a small part of its cost. It cuts text
// where the tokenizers' own patterns always split, and remembers the counts of the pieces.
package tokens

import (
	"bytes"
	"context"
	"fmt"
	"hash/maphash"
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
	// maxPlain is the longest piece that countPlain takes.
	maxPlain = 32
)

// Vocabulary is one tokenizer's tables. It is safe for concurrent use, and keeps no text.
type Vocabulary struct {
	ranks    map[string]int
	encoding func() *tiktoken.Tiktoken
	pieces   memo
}

// CL100K and O200K return the vocabularies, which are embedded, and load them on first use. The
// patterns are OpenAI's. tiktoken's own loader would download them, and is shared with the program.
var (
	CL100K = load("cl100k_base.tiktoken", contraction+`|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*`+spaces)
	O200K  = load("o200k_base.tiktoken", `[^\r\n\p{L}\p{N}]?`+upper+`*`+lower+`+`+contraction+`?|[^\r\n\p{L}\p{N}]?`+upper+`+`+lower+`*`+
		contraction+`?|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*`+spaces)
)

const (
	contraction  = `(?i:'s|'t|'re|'ve|'m|'ll|'d)`
	upper, lower = `[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]`, `[\p{Ll}\p{Lm}\p{Lo}\p{M}]`
	spaces       = `|\s*[\r\n]+|\s+(?!\S)|\s+`
)

func load(file, pattern string) func() (*Vocabulary, error) {
	return sync.OnceValues(func() (*Vocabulary, error) {
		ranks, err := loader.NewOfflineLoader().LoadTiktokenBpe(file)
		if err != nil {
			return nil, fmt.Errorf("load %s: %w", file, err)
		}
		// tiktoken's own tables take as long again to build, and only long or unusual words need them.
		return &Vocabulary{ranks: ranks, encoding: sync.OnceValue(func() *tiktoken.Tiktoken {
			core, err := tiktoken.NewCoreBPE(ranks, nil, pattern)
			if err != nil {
				panic(err) // the vocabulary and the pattern are constants
			}
			return tiktoken.NewTiktoken(core, nil, nil)
		})}, nil
	})
}

// Counter counts for one conversation. It finds only the counts that it has itself remembered, so its
// speed says nothing of what other conversations hold.
type Counter struct {
	*Vocabulary
	seed maphash.Seed
	// lines are those of the last Tally, in that vocabulary.
	lines   []entry
	linesIn *Vocabulary
}

// Bytes returns the memory that the counter keeps.
func (c *Counter) Bytes() int { return 8 * cap(c.lines) }

func (c *Counter) start() {
	if c.seed == (maphash.Seed{}) {
		c.seed = maphash.MakeSeed()
	}
}

// Count returns the number of tokens in text, which must be UTF-8. It is approximate only if an
// unbroken word of over 1 KiB had to be counted in parts. Once ctx has ended, it stops short.
func (c *Counter) Count(ctx context.Context, text []byte) (count int, approximate bool) {
	for c.start(); len(text) > 0; {
		line := text[:lineEnd(text)]
		n, inParts := c.countLine(ctx, line)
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
	key := entry(maphash.Bytes(c.seed, piece))
	count, known := c.pieces.get(key)
	switch {
	case known:
		return count
	case ctx.Err() != nil:
		return 0
	case len(piece) <= maxPlain && isPlain(piece):
		count = c.countPlain(piece)
	default:
		// Encode, unlike EncodeOrdinary, can panic on text such as <|endoftext|>.
		count = len(c.encoding().EncodeOrdinary(string(piece)))
	}
	c.pieces.put(key, count)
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
