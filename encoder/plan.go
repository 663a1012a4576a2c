package encoder

import (
	"math"
	"slices"
	"sort"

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
	tails, links        []int
	heldFates, nowFates []fate
	heldIDs, nowIDs     []int
}

type fate uint8

const (
	unshared fate = iota // removed, or added
	moves
	changes // gives its place to a new member
	stays
)

func (p *planner) reset() {
	p.steps.reset()
	p.members.reset()
}

// planSorted plans for an object, whose order needs no telling.
func (p *planner) planSorted(held, now *notation.Node, matches *slab[match]) []step {
	p.shared = slices.Grow(p.shared[:0], len(now.Members))
	for i, j := 0, 0; i < len(held.Members) && j < len(now.Members); {
		switch a, b := held.Members[i].Name, now.Members[j].Name; {
		case a == b:
			p.shared = append(p.shared, match{i, j})
			i, j = i+1, j+1
		case a < b:
			i++
		default:
			j++
		}
	}
	matches.items = append(matches.items, p.shared...)
	p.assignFates(held, now, p.shared)
	start := p.steps.mark()
	p.gather(removed, held, p.heldFates)
	p.gather(added, now, p.nowFates)
	return p.steps.since(start)
}

// planNamed plans for named rows: by moves, or by giving the new order if that is shorter.
func (p *planner) planNamed(held, now *notation.Node, matches *slab[match]) []step {
	p.align(held, now)
	matches.items = append(matches.items, p.shared...)
	p.assignFates(held, now, p.steady)
	start := p.steps.mark()
	p.gather(removed, held, p.heldFates)
	p.gather(added, now, p.nowFates)
	p.steps.add(step{verb: reordered, members: now.Members})
	byOrder := p.steps.since(start)
	least := cost(byOrder, math.MaxInt)
	if byMoves := p.planDistinct(held, now); cost(byMoves, least) < least {
		return byMoves
	}
	return byOrder
}

// planList plans for members without names. It returns no steps if restating the list is shorter.
func (p *planner) planList(held, now *notation.Node) []step {
	var best []step
	least := wholeCost(now.Members)
	consider := func(steps []step) {
		if c := cost(steps, least); c < least {
			best, least = steps, c
		}
	}
	if p.align(held, now); p.heldIndex.HasRepeats || p.nowIndex.HasRepeats {
		consider(p.planBetweenLandmarks(held, now))
		consider(p.planWindow(held, now, false))
		consider(p.planWindow(held, now, true))
	} else {
		consider(p.planDistinct(held, now))
	}
	return best
}

// align finds the shared and the steady members.
func (p *planner) align(held, now *notation.Node) {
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
	p.findSteady()
}

// findSteady takes the longest run of shared members whose old positions rise, by patience sorting.
func (p *planner) findSteady() {
	p.tails, p.links = slices.Grow(p.tails[:0], len(p.shared)), slices.Grow(p.links[:0], len(p.shared))
	for i, m := range p.shared {
		pile := len(p.tails)
		if pile > 0 && p.shared[p.tails[pile-1]].held > m.held { // most members keep their order
			pile = sort.Search(pile, func(k int) bool { return p.shared[p.tails[k]].held > m.held })
		}
		link := -1
		if pile > 0 {
			link = p.tails[pile-1]
		}
		p.links = append(p.links, link)
		if pile == len(p.tails) {
			p.tails = append(p.tails, i)
		}
		p.tails[pile] = i
	}
	p.steady = buffers.Zeroed(p.steady, len(p.tails))
	if last := len(p.tails) - 1; last >= 0 {
		for k, i := last, p.tails[last]; k >= 0; k, i = k-1, p.links[i] {
			p.steady[k] = p.shared[i]
		}
	}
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
	if now.Kind == notation.List {
		p.pairInPlace(held, now)
	}
	p.gather(removed, held, p.heldFates)

	run, mark := step{verb: moved, place: atStart}, p.members.mark()
	for j := 0; j <= len(now.Members); j++ {
		if j == len(now.Members) || p.nowFates[j] == stays {
			run.members = p.members.since(mark)
			p.addStep(run)
			run, mark = stepAt(moved, now, j+1), p.members.mark()
		} else if p.nowFates[j] == moves {
			p.members.add(now.Members[j])
		}
	}

	for from := 0; from < len(now.Members); from++ {
		to := from
		for to < len(now.Members) && p.nowFates[to] == unshared {
			to++
		}
		p.addRange(added, now, from, to)
		from = to
	}
	return p.steps.since(start)
}

// mostInPlace is the longest run of members that are changed one by one. A longer one is shorter as a
// removal and an addition, whose rows share tables.
const mostInPlace = 3

// pairInPlace finds the stretches between steady members in which as many members came as went and
// none moved, and has each old one there change into a new one.
func (p *planner) pairInPlace(held, now *notation.Node) {
	var from match
	for k := 0; k <= len(p.steady); k++ {
		to := match{len(held.Members), len(now.Members)}
		if k < len(p.steady) {
			to = p.steady[k]
		}
		went, came := p.heldFates[from.held:to.held], p.nowFates[from.now:to.now]
		if len(went) == len(came) && len(went) <= mostInPlace && !slices.Contains(went, moves) && !slices.Contains(came, moves) {
			for i := range went {
				went[i], came[i] = changes, changes
				p.steps.add(step{verb: changed, after: &held.Members[from.held+i], members: now.Members[from.now+i:][:1]})
			}
		}
		from = match{to.held + 1, to.now + 1}
	}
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
