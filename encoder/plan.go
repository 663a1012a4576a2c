package encoder

import (
	"slices"

	"github.com/kernelframe/kernelframe/internal/buffers"
	"github.com/kernelframe/kernelframe/internal/notation"
)

// planner finds the steps that turn one collection's members into another's. Every plan takes
// O(n log n) time at worst.
type planner struct {
	steps   slab[step]
	members slab[notation.Node]

	heldIndex, nowIndex notation.Index
	shared              []match // members that stand once on each side, in their new order
	steady              []match // the most of those that can stay where they are
	aligner
	heldFates, nowFates []fate
	heldIDs, nowIDs     []int
	firsts              []firstRow
}

type fate uint8

const (
	unshared fate = iota // removed, or added
	moves
	stays
)

// planList plans for members without names. It tells them by their whole values, and returns no
// steps unless they cost less than least.
func (p *planner) planList(held, now *notation.Node, least int) []step {
	var best []step
	consider := func(steps []step) {
		if c := stepsCost(steps, least); c < least && !slices.ContainsFunc(steps, spellsNamedRows) {
			best, least = steps, c
		}
	}
	if p.findShared(held, now); p.heldIndex.HasRepeats || p.nowIndex.HasRepeats {
		consider(p.planBetweenLandmarks(held, now))
		consider(p.planWindow(held, now, false))
		consider(p.planWindow(held, now, true))
	} else {
		consider(p.planDistinct(held, now))
	}
	return best
}

// spellsNamedRows reports whether a step would write named rows on one line, where they lose their names.
func spellsNamedRows(s step) bool {
	return s.after != nil && hasNamedRows(*s.after) || s.verb != added && slices.ContainsFunc(s.members, hasNamedRows)
}

func hasNamedRows(n notation.Node) bool {
	return n.Kind == notation.Rows || slices.ContainsFunc(n.Members, hasNamedRows)
}

// findShared finds the shared and the steady members.
func (p *planner) findShared(held, now *notation.Node) {
	p.heldIndex.Reset(held.Members)
	if now.Kind == notation.List {
		p.nowIndex.Reset(now.Members)
	} else {
		p.nowIndex.Reset(nil) // names are distinct
	}
	p.shared = slices.Grow(p.shared[:0], len(now.Members))
	for j := range now.Members {
		member := &now.Members[j]
		i := p.heldIndex.Find(member)
		if i >= 0 && !p.heldIndex.Repeated(i) && (!p.nowIndex.HasRepeats || !p.nowIndex.Repeated(p.nowIndex.Find(member))) {
			p.shared = append(p.shared, match{i, j})
		}
	}
	p.steady = p.rising(p.steady, p.shared)
}

func (p *planner) assignFates(held, now *notation.Node, steady []match) {
	p.heldFates = buffers.Zeroed(p.heldFates, len(held.Members))
	p.nowFates = buffers.Zeroed(p.nowFates, len(now.Members))
	for _, m := range p.shared {
		p.heldFates[m.held], p.nowFates[m.now] = moves, moves
	}
	for _, m := range steady {
		p.nowFates[m.now] = stays
	}
}

// gather makes one step of all the members that only this side has.
func (p *planner) gather(verb verb, side *notation.Node, fates []fate) {
	start := p.members.mark()
	for i, fate := range fates {
		if fate == unshared {
			p.members.add(side.Members[i])
		}
	}
	p.addStep(step{verb: verb, members: p.members.since(start)})
}

func (p *planner) addStep(s step) {
	if len(s.members) > 0 {
		p.steps.add(s)
	}
}

// planDistinct plans for members that can each be told from the others: removals, then moves, then
// additions, so that a step only ever follows a member that the reader already had.
func (p *planner) planDistinct(held, now *notation.Node) []step {
	p.assignFates(held, now, p.steady)
	start := p.steps.mark()
	p.gather(removed, held, p.heldFates)
	if now.Kind == notation.Object { // its order needs no telling
		p.gather(added, now, p.nowFates)
	} else if !p.addInOrder(held, now) {
		p.placeMembers(now, func(int) {})
	}
	return p.steps.since(start)
}

// placeMembers adds the moves and then the additions. It calls pointAt before it points at a member.
func (p *planner) placeMembers(now *notation.Node, pointAt func(position int)) {
	lastSteady, mark := -1, p.members.mark()
	for j := 0; j <= len(now.Members); j++ {
		if j < len(now.Members) && p.nowFates[j] != stays {
			if p.nowFates[j] == moves {
				pointAt(j)
				p.members.add(now.Members[j])
			}
			continue
		}
		if run := stepAt(moved, now, lastSteady+1); p.members.mark() > mark {
			if j == len(now.Members) {
				run = step{verb: moved, place: atEnd}
			} else if lastSteady >= 0 {
				pointAt(lastSteady)
			}
			run.members = p.members.since(mark)
			p.addStep(run)
		}
		lastSteady, mark = j, p.members.mark()
	}
	for from := 0; from < len(now.Members); from++ {
		to := from
		for to < len(now.Members) && p.nowFates[to] == unshared {
			to++
		}
		if 0 < from && from < to && to < len(now.Members) {
			pointAt(from - 1)
		}
		p.addRange(added, now, from, to)
		from = to
	}
}

// addInOrder adds scattered members to a sorted collection in one step, with no place for each.
func (p *planner) addInOrder(held, now *notation.Node) bool {
	runs := 0
	for j, fate := range p.nowFates {
		if fate == unshared && (j == 0 || p.nowFates[j-1] != unshared) {
			runs++
		}
	}
	if runs < 2 || len(p.steady) < len(p.shared) {
		return false
	}
	if order := notation.OrderOf(held.Members); order == nil || !order.Holds(now.Members) || !notation.OrderIsClear(held.Members, now.Members) {
		return false
	}
	p.gather(added, now, p.nowFates)
	p.steps.items[len(p.steps.items)-1].place = inOrder
	return true
}

// stepAt returns a step whose place is just before the given position.
func stepAt(verb verb, side *notation.Node, position int) step {
	if position == 0 || position > len(side.Members) {
		return step{verb: verb, place: atStart}
	}
	return step{verb: verb, place: afterMember, after: &side.Members[position-1]}
}

// addRange makes a step of neighbouring members. It names the end of the list where it can.
func (p *planner) addRange(verb verb, side *notation.Node, from, to int) {
	s := stepAt(verb, side, from)
	if to == len(side.Members) {
		s = step{verb: verb, place: atEnd}
	}
	s.members = side.Members[from:to]
	p.addStep(s)
}
