package tokens

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"math"
	"sync"

	"github.com/pkoukk/tiktoken-go"
	"github.com/pkoukk/tiktoken-go-loader/assets"
)

// Vocabulary is one tokenizer's tables. It is safe for concurrent use, and keeps no text.
type Vocabulary struct {
	ranks     map[string]int
	tokenizer *tiktoken.Tiktoken // reads the same ranks
	memo      memo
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
		v, err := readVocabulary(file, pattern)
		if err != nil {
			return nil, fmt.Errorf("load %s: %w", file, err)
		}
		return v, nil
	})
}

func readVocabulary(file, pattern string) (*Vocabulary, error) {
	text, err := assets.Assets.ReadFile(file)
	if err != nil {
		return nil, err
	}
	size := bytes.Count(text, []byte("\n"))
	ranks := make(map[string]int, size)
	// tiktoken keeps this map. Given it full, it would also build tables for decoding, which we never
	// do, and they would triple the memory and the time to load.
	core, err := tiktoken.NewCoreBPE(ranks, nil, pattern)
	if err != nil {
		return nil, err
	}
	// Each line is a token in base64 and its rank, and the ranks rise. The tokens share one string.
	tokens, starts := make([]byte, 0, len(text)/2), make([]int, 1, size+1)
	for line := range bytes.Lines(text) {
		encoded, _, _ := bytes.Cut(line, []byte(" "))
		if tokens, err = base64.StdEncoding.AppendDecode(tokens, encoded); err != nil {
			return nil, err
		}
		starts = append(starts, len(tokens))
	}
	all := string(tokens)
	for rank, end := range starts[1:] {
		ranks[all[starts[rank]:end]] = rank
	}
	return &Vocabulary{ranks: ranks, memo: make(memo, 1<<14), tokenizer: tiktoken.NewTiktoken(core, nil, nil)}, nil
}

const noRank = math.MaxInt32

func (v *Vocabulary) rank(token []byte) int32 {
	if rank, known := v.ranks[string(token)]; known {
		return int32(rank)
	}
	return noRank
}
