package mockprovider

import (
	"context"
	"hash/maphash"

	"github.com/kernelframe/kernelframe/internal/tokens"
)

var seed = maphash.MakeSeed()

// A memo remembers slow work by the hash of its input, so that it keeps no text.
type memo struct {
	counter tokens.Counter
	counts  map[uint64]int
	sealed  map[prefix]sealedPrefix
}

func (m *memo) count(text string) int {
	if text == "" {
		return 0
	}
	key := maphash.String(seed, text)
	count, found := m.counts[key]
	if !found {
		count, _ = m.counter.Count(context.Background(), []byte(text))
		m.counts[key] = count
	}
	return count
}

// A prefix is the hash of a prompt up to some block. It leaves out cache markers, and where one message
// ends and the next of the same role begins, since the model sees neither.
type prefix uint64

func (p prefix) then(m message, b block) prefix {
	return prefix(maphash.Comparable(seed, struct {
		prefix
		seen
	}{p, seenOf(m, b)}))
}

// seen is what the model sees of a block.
type seen struct {
	role           string
	clears         bool
	kind           kind
	id, name, text string
}

func seenOf(m message, b block) seen {
	if b.kind == serverResult {
		b.text = "" // frameworks rebuild these from their own types
	}
	return seen{m.role, m.clears, b.kind, b.id, b.name, b.text}
}
