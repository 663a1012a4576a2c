package encoder

import (
	"slices"
	"sort"

	"github.com/kernelframe/kernelframe/internal/buffers"
	"github.com/kernelframe/kernelframe/internal/notation"
)

// match pairs a member with the same member in the reader's copy, by position.
type match struct{ held, now int }

// aligner finds what two sequences have in common, in O(n log n) time. The members are given as ids:
// equal members have the position of the first of them in the held sequence, and new ones have -1.
type aligner struct {
	held, now    []int
	counts       []occurrences // by id
	tails, links []int
}

type occurrences struct{ held, now, at int }

// identify appends the id of each member, from an index of the held ones.
func identify(ids []int, index *notation.Index, members []notation.Node) []int {
	for i := range members {
		ids = append(ids, index.Find(&members[i]))
	}
	return ids
}

// common returns matches that rise on both sides. It is patience diff: members that stand once on each
// side are matched first, and then each gap between them is aligned by itself.
func (a *aligner) common(held, now []int) []match {
	a.held, a.now, a.counts = held, now, buffers.Zeroed(a.counts, len(held))
	const levels = 6
	return a.between(make([]match, 0, min(len(held), len(now))+1), match{}, match{len(held), len(now)}, levels)
}

func (a *aligner) between(found []match, from, to match, levels int) []match {
	for ; from.held < to.held && from.now < to.now && a.held[from.held] == a.now[from.now]; from = from.next() {
		found = append(found, from)
	}
	end := to
	for from.held < to.held && from.now < to.now && a.held[to.held-1] == a.now[to.now-1] {
		to = match{to.held - 1, to.now - 1}
	}
	if from.held < to.held && from.now < to.now && levels > 0 {
		anchors := a.unique(from, to)
		for _, anchor := range a.rising(nil, anchors) {
			found, from = append(a.between(found, from, anchor, levels-1), anchor), anchor.next()
		}
		if len(anchors) > 0 {
			found = a.between(found, from, to, levels-1)
		}
	}
	for ; to != end; to = to.next() {
		found = append(found, to)
	}
	return found
}

func (m match) next() match { return match{m.held + 1, m.now + 1} }

// unique matches the members that stand once on each side of a stretch, in their new order.
func (a *aligner) unique(from, to match) (found []match) {
	for i := from.held; i < to.held; i++ {
		count := &a.counts[a.held[i]]
		count.held, count.at = count.held+1, i
	}
	for _, id := range a.now[from.now:to.now] {
		if id >= 0 && a.counts[id].held > 0 {
			a.counts[id].now++
		}
	}
	found = make([]match, 0, min(to.held-from.held, to.now-from.now))
	for j := from.now; j < to.now; j++ {
		if id := a.now[j]; id >= 0 && a.counts[id].held == 1 && a.counts[id].now == 1 {
			found = append(found, match{a.counts[id].at, j})
		}
	}
	for _, id := range a.held[from.held:to.held] {
		a.counts[id] = occurrences{}
	}
	return found
}

// rising returns the most of the matches, which are in their new order, whose old positions rise too.
// It sorts by patience, and reuses dst.
func (a *aligner) rising(dst, matches []match) []match {
	a.tails, a.links = slices.Grow(a.tails[:0], len(matches)), slices.Grow(a.links[:0], len(matches))
	for i, m := range matches {
		pile := len(a.tails)
		if pile > 0 && matches[a.tails[pile-1]].held > m.held { // most members keep their order
			pile = sort.Search(pile, func(k int) bool { return matches[a.tails[k]].held > m.held })
		}
		link := -1
		if pile > 0 {
			link = a.tails[pile-1]
		}
		a.links = append(a.links, link)
		if pile == len(a.tails) {
			a.tails = append(a.tails, i)
		}
		a.tails[pile] = i
	}
	dst = buffers.Zeroed(dst, len(a.tails))
	if last := len(a.tails) - 1; last >= 0 {
		for k, i := last, a.tails[last]; k >= 0; k, i = k-1, a.links[i] {
			dst[k] = matches[i]
		}
	}
	return dst
}
