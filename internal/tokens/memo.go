package tokens

import "sync/atomic"

// memo remembers counts in fixed memory and with no lock. A slot has a count, under the top 48 bits of
// a hash of its text. Each Counter hashes with a secret seed, so two texts share a key only by chance.
type memo [1 << 18]atomic.Uint64

const mostCount = 1<<16 - 1

// get returns 0 for a text that is not remembered.
func (m *memo) get(key uint64) (count int) {
	if slot := m[key%uint64(len(m))].Load(); slot^key <= mostCount {
		count = int(slot & mostCount)
	}
	return count
}

func (m *memo) put(key uint64, count int) {
	m[key%uint64(len(m))].Store(key&^mostCount | uint64(count))
}
