package tokens

import (
	"sync/atomic"
)

// memo remembers counts by a 64-bit hash of their text, in fixed memory and with no lock. A slot's
// position gives the low 16 bits of a hash; the slot holds the other 48 and the count. Each
// Counter hashes with a secret seed, so two texts share a hash only by chance, about once in 2^48 look-ups that miss.
type memo [1 << slotBits]atomic.Uint64

const (
	slotBits = 16
	lowBits  = 1<<slotBits - 1
)

func (m *memo) get(key uint64) (count int, known bool) {
	slot := m[key&lowBits].Load()
	return int(slot & lowBits), slot != 0 && (slot^key)>>slotBits == 0
}

func (m *memo) put(key uint64, count int) {
	if count <= lowBits {
		m[key&lowBits].Store(key&^lowBits | uint64(count))
	}
}
