package tokens

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"hash/maphash"
	"math"
	"sync"

	"github.com/dlclark/regexp2"
	"github.com/pkoukk/tiktoken-go-loader/assets"
)

// Vocabulary is one tokenizer's tables. It is safe for concurrent use, and keeps no text.
type Vocabulary struct {
	ranks   map[uint64]int32 // by keyOf. With no pointers in it, the garbage collector passes it over
	pattern *regexp2.Regexp
	pieces  memo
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
		text, err := assets.Assets.ReadFile(file)
		v := &Vocabulary{ranks: make(map[uint64]int32, bytes.Count(text, []byte("\n"))), pattern: regexp2.MustCompile(pattern, regexp2.None)}
		// Each line is a token in base64 and its rank, and the ranks rise.
		var token []byte
		for rank := int32(0); len(text) > 0 && err == nil; rank++ {
			encoded, rest, _ := bytes.Cut(text, []byte(" "))
			_, text, _ = bytes.Cut(rest, []byte("\n"))
			token, err = base64.StdEncoding.AppendDecode(token[:0], encoded)
			v.ranks[keyOf(token)] = rank
		}
		if err != nil {
			return nil, fmt.Errorf("load %s: %w", file, err)
		}
		return v, nil
	})
}

var tokenSeed = maphash.MakeSeed()

// keyOf is a short token itself, after its length, and otherwise a hash.
func keyOf(token []byte) uint64 {
	if len(token) > 7 {
		return maphash.Bytes(tokenSeed, token) | 1<<63
	}
	key := uint64(len(token))
	for _, c := range token {
		key = key<<8 | uint64(c)
	}
	return key
}

const noRank = math.MaxInt32

func (v *Vocabulary) rank(token []byte) int32 {
	if rank, known := v.ranks[keyOf(token)]; known {
		return rank
	}
	return noRank
}
