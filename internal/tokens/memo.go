package tokens

import "sync/atomic"

// entry is a count, under the top 48 bits of a hash of its text. Each Counter hashes with a secret
// seed, so two texts share a key only by chance, about once in 2^48 pairs.
type entry uint64

const (
	countBits = 16
	mostCount = 1<<countBits - 1
)

func (e entry) with(count int) entry  { return e&^mostCount | entry(count) }
func (e entry) count() int            { return int(e & mostCount) }
func (e entry) hasKey(key entry) bool { return (e^key)>>countBits == 0 }

// memo remembers counts in fixed memory and with no lock. A slot's position is the rest of the hash.
type memo [1 << countBits]atomic.Uint64

func (m *memo) get(key entry) (count int, known bool) {
	slot := entry(m[key.count()].Load())
	return slot.count(), slot != 0 && slot.hasKey(key)
}

func (m *memo) put(key entry, count int) { m[key.count()].Store(uint64(key.with(count))) }
