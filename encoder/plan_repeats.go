package encoder

import (
	"slices"

	"github.com/kernelframe/kernelframe/internal/buffers"
	"github.com/kernelframe/kernelframe/internal/notation"
)

// In a list where a value stands twice, naming a member does not say which is meant. So every step
// has a place: an end of the list, or a landmark, which is a steady member that stands only once.

// planBetweenLandmarks rewrites each stretch between landmarks, as far as it differs.
func (p *planner) planBetweenLandmarks(held, now *notation.Node) []step {
	start := p.steps.mark()
	same := func(m match) bool { return notation.Equal(&held.Members[m.held], &now.Members[m.now]) }
	rewrite := func(from, to match) {
		p.addRange(removed, held, from.held, to.held)
		p.addRange(added, now, from.now, to.now)
	}
	var from match
	for _, landmark := range p.steady {
		to := landmark
		for to.held > from.held && to.now > from.now && same(match{to.held - 1, to.now - 1}) {
			to = match{to.held - 1, to.now - 1}
		}
		rewrite(from, to)
		from = match{landmark.held + 1, landmark.now + 1}
	}
	end := match{len(held.Members), len(now.Members)}
	for from.held < end.held && from.now < end.now && same(from) {
		from = match{from.held + 1, from.now + 1}
	}
	rewrite(from, end)
	return p.steps.since(start)
}

// planWindow keeps the longest start of the new list that stands anywhere in the old one, or with
// backwards its longest end, and changes only the ends.
func (p *planner) planWindow(held, now *notation.Node, backwards bool) []step {
	p.heldIDs, p.nowIDs = identify(p.heldIDs[:0], &p.heldIndex, held.Members), identify(p.nowIDs[:0], &p.heldIndex, now.Members)
	if backwards {
		slices.Reverse(p.heldIDs)
		slices.Reverse(p.nowIDs)
	}
	heldFrom, size := p.longestPrefix(p.nowIDs, p.heldIDs)
	nowFrom := 0
	if backwards {
		heldFrom, nowFrom = len(held.Members)-heldFrom-size, len(now.Members)-size
	}
	start := p.steps.mark()
	p.addRange(removed, held, 0, heldFrom)
	p.addRange(removed, held, heldFrom+size, len(held.Members))
	p.addRange(added, now, 0, nowFrom)
	p.addRange(added, now, nowFrom+size, len(now.Members))
	return p.steps.since(start)
}

// longestPrefix finds the longest start of pattern that occurs in text (Knuth, Morris and Pratt).
func (p *planner) longestPrefix(pattern, text []int) (at, size int) {
	p.links = buffers.Zeroed(p.links, len(pattern))
	extend := func(matched, id int) int {
		for matched > 0 && (matched == len(pattern) || pattern[matched] != id) {
			matched = p.links[matched-1]
		}
		if pattern[matched] == id {
			matched++
		}
		return matched
	}
	for i := 1; i < len(pattern); i++ {
		p.links[i] = extend(p.links[i-1], pattern[i])
	}
	matched := 0
	for i, id := range text {
		if matched = extend(matched, id); matched > size {
			at, size = i+1-matched, matched
		}
	}
	return at, size
}
