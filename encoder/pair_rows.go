package encoder

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/kernelframe/kernelframe/internal/buffers"
	"github.com/kernelframe/kernelframe/internal/notation"
)

// Unnamed rows have no id, so which new row an old one became is a guess. A wrong guess costs tokens,
// and says nothing false: the delta still gives exactly the new list.

// pairing is the guess so far.
type pairing struct {
	held, now         []notation.Node
	heldLeft, nowLeft []int // the positions of the members with no partner yet
	pairs             []match
}

// likeness gives alike rows the same number.
type likeness func(row *notation.Node) uint64

// pairRows returns the pairs in their new order. Equal rows are paired first, and then, a few times
// over, those that share one field, or all but one, whichever saves most.
func (p *planner) pairRows(held, now *notation.Node) []match {
	var guess pairing
	restart := func() {
		guess = pairing{held: held.Members, now: now.Members, heldLeft: positions(held), nowLeft: positions(now)}
	}
	whole := func(row *notation.Node) uint64 { return uint64(row.Hash()) }
	restart()
	guess.take(p.pairBy(&guess, whole))
	// Where most rows have changed, as when they are numbered anew, two that are equal may be so by chance.
	if left := min(len(guess.heldLeft), len(guess.nowLeft)); left > 4 && left > len(guess.pairs)/3 {
		restart()
	}
	const rounds = 4
	for round := 0; round < rounds && len(guess.heldLeft) > 0 && len(guess.nowLeft) > 0; round++ {
		var best []match
		most := 0
		likes, allButOne := likenesses(&guess.now[guess.nowLeft[0]])
		for i, like := range append(likes, whole) {
			pairs, gain := guess.worthwhile(p.pairBy(&guess, like))
			if gain > most {
				best, most = pairs, gain
			}
			nearlyAll := 8*len(best) >= 7*min(len(guess.heldLeft), len(guess.nowLeft))
			if nearlyAll && i < allButOne && (i == allButOne-1 || 3*most > 2*weigh(now, 2*most)) {
				break // they changed in just one field, and no other guess could save much more
			}
		}
		if guess.take(best); most == 0 {
			break
		}
	}
	slices.SortFunc(guess.pairs, func(a, b match) int { return a.now - b.now })
	return guess.pairs
}

func positions(list *notation.Node) []int {
	all := make([]int, len(list.Members))
	for i := range all {
		all[i] = i
	}
	return all
}

// likenesses returns ways to pair rows like the sample. The first so many go by all fields but one.
func likenesses(sample *notation.Node) (likes []likeness, allButOne int) {
	others := []likeness{func(*notation.Node) uint64 { return 0 }} // pairs the rows in order
	for i, field := range scalarFields(nil, sample, 8) {
		others = append(others, func(row *notation.Node) uint64 { return uint64(cmp.Or(field.In(row), row).Hash()) })
		if field.Object == "" && i < 6 {
			likes = append(likes, func(row *notation.Node) (hash uint64) {
				for i := range row.Members {
					if member := &row.Members[i]; member.Name != field.Name {
						hash = hash*0x9e3779b97f4a7c15 + uint64(member.Hash())
					}
				}
				return hash
			})
		}
	}
	return append(likes, others...), len(likes)
}

// firstRow is a slot in a hash table: the first held row, counted from 1, with some likeness.
type firstRow struct {
	key    uint64
	number int
}

// pairBy pairs the members that are left and alike: those in order, and then the unique ones that moved.
func (p *planner) pairBy(guess *pairing, like likeness) []match {
	p.firsts = buffers.Zeroed(p.firsts, 2<<bits.Len(uint(len(guess.heldLeft))))
	first := func(key uint64) *firstRow {
		for at := key * 0x9e3779b97f4a7c15 >> 32; ; at++ {
			if slot := &p.firsts[at&uint64(len(p.firsts)-1)]; slot.number == 0 || slot.key == key {
				slot.key = key
				return slot
			}
		}
	}
	p.heldIDs, p.nowIDs = p.heldIDs[:0], p.nowIDs[:0]
	for i, at := range guess.heldLeft {
		slot := first(like(&guess.held[at]))
		slot.number = cmp.Or(slot.number, i+1)
		p.heldIDs = append(p.heldIDs, slot.number-1)
	}
	for _, at := range guess.nowLeft {
		p.nowIDs = append(p.nowIDs, first(like(&guess.now[at])).number-1)
	}
	pairs, paired := p.common(p.heldIDs, p.nowIDs), make([]bool, len(p.nowIDs))
	for _, m := range pairs {
		paired[m.now] = true
	}
	pairs = append(pairs, slices.DeleteFunc(p.unique(match{}, match{len(p.heldIDs), len(p.nowIDs)}), func(m match) bool { return paired[m.now] })...)
	for i, m := range pairs {
		pairs[i] = match{guess.heldLeft[m.held], guess.nowLeft[m.now]}
	}
	return pairs
}

// worthwhile keeps the pairs that have enough in common, and returns how much they have.
func (g *pairing) worthwhile(pairs []match) (kept []match, gain int) {
	kept, last := pairs[:0], match{}
	for _, m := range pairs {
		shared, total := overlap(&g.held[m.held], &g.now[m.now])
		if moved := m.now < last.now; moved && 2*shared > total {
			kept, gain = append(kept, m), gain+max(shared-stepCost, 1)
		} else if !moved && (3*shared > total || m.held == m.now && 8*shared > total) {
			kept, gain, last = append(kept, m), gain+shared, m
		}
	}
	return kept, gain
}

// overlap weighs how much of a new member the held one has. A container or a long text that changed
// counts as half the same, since it can be edited in turn.
func overlap(held, now *notation.Node) (shared, total int) {
	const enough = 400
	if held.Kind != notation.Object || now.Kind != notation.Object {
		if total = weigh(now, enough); held.Hash() == now.Hash() {
			shared = total
		}
		return shared, total
	}
	for i := range now.Members {
		member := &now.Members[i]
		weight := weigh(member, enough)
		switch old := held.Member(member.Name); {
		case old == nil:
		case old.Hash() == member.Hash():
			shared += weight
		case old.Kind != notation.Scalar && member.Kind != notation.Scalar, isText(old) && isText(member):
			shared += weight / 2
		}
		total += weight
	}
	return shared, total
}

func (g *pairing) take(pairs []match) {
	g.pairs = slices.Grow(g.pairs, len(pairs))
	heldTaken, nowTaken := make([]bool, len(g.held)), make([]bool, len(g.now))
	for _, m := range pairs {
		// Only rows can be changed in place, and two other members may share a hash by chance.
		if held, now := &g.held[m.held], &g.now[m.now]; held.Kind == notation.Object && now.Kind == notation.Object || notation.Equal(held, now) {
			g.pairs, heldTaken[m.held], nowTaken[m.now] = append(g.pairs, m), true, true
		}
	}
	g.heldLeft = slices.DeleteFunc(g.heldLeft, func(at int) bool { return heldTaken[at] })
	g.nowLeft = slices.DeleteFunc(g.nowLeft, func(at int) bool { return nowTaken[at] })
}
