package tokens

import "sync/atomic"

// memo remembers counts in fixed memory and with no lock. A slot has a count, under the top 48 bits of
// a hash of its text. Each Counter hashes with a secret seed, so two texts share a key only by chance.
// A key's bucket has the latest four counts that fell in it. The number of buckets is a power of two.
type memo [][4]atomic.Uint64

const mostCount = 1<<16 - 1

// get returns 0 for a text that is not remembered.
func (m memo) get(key uint64) (count int) {
	bucket := &m[key&uint64(len(m)-1)]
	for i := range bucket {
		if slot := bucket[i].Load(); slot^key <= mostCount {
			return int(slot & mostCount)
		}
	}
	return 0
}

func (m memo) put(key uint64, count int) {
	bucket, slot := &m[key&uint64(len(m)-1)], key&^mostCount|uint64(count)
	for i := range bucket {
		slot = bucket[i].Swap(slot)
	}
}
