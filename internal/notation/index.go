package notation

import (
	"hash/maphash"
	"math/bits"

	"github.com/kernelframe/kernelframe/internal/buffers"
)

// The seed only spreads entries over slots; no result depends on it.
var seed = maphash.MakeSeed()

// Index finds a member of a collection: by name, or in a List by value. Unlike a map it costs
// nothing to reuse for a small collection after a large one.
type Index struct {
	members  []Node
	slots    []slot
	repeated []bool // by the position of the first member with each identity
	// HasRepeats reports whether two members have the same identity.
	HasRepeats bool
}

// slot has part of its member's hash, so that a search seldom has to look at other members.
type slot struct {
	hash  uint32
	first int32 // position + 1, or 0 in a free slot
}

// Reset indexes members, which must not move while the index is in use.
func (x *Index) Reset(members []Node) {
	x.members, x.HasRepeats = members, false
	x.slots = buffers.Zeroed(x.slots, 2<<bits.Len(uint(len(members))))
	x.repeated = buffers.Zeroed(x.repeated, len(members))
	for i := range members {
		if found, hash := x.search(&members[i]); found.first == 0 {
			*found = slot{hash, int32(i + 1)}
		} else {
			x.repeated[found.first-1], x.HasRepeats = true, true
		}
	}
}

// Find returns the position of the first member like the given one, or -1.
func (x *Index) Find(like *Node) int {
	found, _ := x.search(like)
	return int(found.first) - 1
}

// Repeated reports whether the member at a position that Find returned stands more than once.
func (x *Index) Repeated(position int) bool { return x.repeated[position] }

func (x *Index) search(like *Node) (_ *slot, shortHash uint32) {
	mask := uint64(len(x.slots) - 1)
	named := like.Name != ""
	if named {
		shortHash = uint32(HashName(0, like.Name))
	} else {
		shortHash = like.Hash()
	}
	for hash := uint64(shortHash); ; hash++ {
		at := &x.slots[hash&mask]
		if at.first == 0 {
			return at, shortHash
		}
		if at.hash != shortHash {
			continue
		}
		if member := &x.members[at.first-1]; member.Name == like.Name && (named || Equal(member, like)) {
			return at, shortHash
		}
	}
}

// HashName mixes a name into a running hash.
func HashName(hash uint64, name string) uint64 {
	const oddMultiplier = 0x9e3779b97f4a7c15
	return bits.RotateLeft64(hash*oddMultiplier, 29) ^ maphash.String(seed, name)
}

// Hash returns a hash of n's value. The node remembers it, so that nothing is read again at every
// level, or at every frame. Whoever changes anything inside one must call Touch on it.
func (n *Node) Hash() uint32 {
	if n.hash != 0 {
		return n.hash
	}
	hash := HashName(uint64(n.Kind), n.Text)
	for i := range n.Members {
		hash = HashName(hash+uint64(n.Members[i].Hash()), n.Members[i].Name)
	}
	n.hash = uint32(hash>>32) ^ uint32(hash)
	return n.hash
}

// Touch forgets n's hash, and returns how many members will have to be read to find it again.
func (n *Node) Touch() (members int) {
	if n.hash != 0 {
		n.hash, members = 0, len(n.Members)
	}
	return members
}
