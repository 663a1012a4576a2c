package kernel

import (
	"slices"

	"github.com/kernelframe/kernelframe/internal/buffers"
	"github.com/kernelframe/kernelframe/internal/notation"
)

// merger puts an object's members in the order that they had in the earlier one, so that only new
// names are compared, and shared members are fetched in the order that they lie in memory.
type merger struct {
	standing  []arrival // by earlier position
	newcomers []arrival
}

// arrival is a member of the new object. The zero arrival is none, as span 0 is the whole state's.
type arrival struct {
	span   int32
	node   int32 // among the members that were read, unless it is shared
	before int32 // the earlier position that a newcomer goes before
}

// merge returns the members of an object, sorted, from those that were read and those shared with the
// earlier one. Their spans start at first, and are given the new positions.
func (b *Builder) merge(read, earlier []notation.Node, first int) []notation.Node {
	m, spans, count := &b.merger, b.outline.spans, 0
	m.standing, m.newcomers = buffers.Zeroed(m.standing, len(earlier)+1), m.newcomers[:0]
	for at, node := first, int32(0); at < len(spans); at, count = at+1+int(spans[at].within), count+1 {
		position, stood := int(spans[at].position), true
		if position == unplaced {
			position, stood = slices.BinarySearchFunc(earlier, read[node].Name, func(n notation.Node, name string) int {
				return notation.CompareNames(n.Name, name)
			})
		}
		switch member := (arrival{int32(at), node, int32(position)}); {
		case !stood:
			m.newcomers = append(m.newcomers, member)
		case m.standing[position].span != 0:
			b.err = errUnlike // a key stands twice
		default:
			m.standing[position] = member
		}
		if !spans[at].shared {
			node++
		}
	}
	slices.SortFunc(m.newcomers, func(x, y arrival) int { return notation.CompareNames(read[x.node].Name, read[y.node].Name) })
	start, waiting := b.reserve(count), m.newcomers
	add := func(member arrival) {
		s := &spans[member.span]
		if s.position = int32(len(b.slab) - start); s.shared {
			b.slab = appendShared(b.slab, earlier[member.before:member.before+1])
		} else {
			b.slab = append(b.slab, read[member.node])
		}
	}
	for position, member := range m.standing {
		for ; len(waiting) > 0 && int(waiting[0].before) == position; waiting = waiting[1:] {
			if add(waiting[0]); len(waiting) > 1 && read[waiting[0].node].Name == read[waiting[1].node].Name {
				b.err = errUnlike
			}
		}
		if member.span != 0 {
			add(member)
		}
	}
	return b.slab[start:len(b.slab):len(b.slab)]
}
