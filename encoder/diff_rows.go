package encoder

import (
	"slices"

	"github.com/kernelframe/kernelframe/internal/notation"
)

// diffRows edits a list of unnamed rows in place, picking each row out by its fields. It reports false
// if some row that it has to point at cannot be picked out.
func (d *differ) diffRows(c change, held, now *notation.Node) (_ change, ok bool) {
	pairs, changed, count := d.planner.pairRows(held, now), make([]bool, len(now.Members)), 0
	for _, m := range pairs {
		if old, row := &held.Members[m.held], &now.Members[m.now]; old.Hash() != row.Hash() || !notation.Equal(old, row) {
			changed[m.now], count = true, count+1
		}
	}
	before := &picker{rows: held.Members, many: count > 3}
	pairs = slices.DeleteFunc(pairs, func(m match) bool { return changed[m.now] && !before.isSameRow(m.held, &now.Members[m.now]) })
	if c.steps, ok = d.planner.planPicked(held, now, pairs, before); !ok {
		return c, false
	}
	start := d.pending.mark()
	for _, m := range slices.DeleteFunc(pairs, func(m match) bool { return !changed[m.now] }) {
		inner := d.diff(&held.Members[m.held], &now.Members[m.now])
		if inner.selector = before.pick(m.held, inner.node); inner.selector == nil {
			ok = false
			break
		}
		if inner.position = m.held; inner.action != keep {
			d.pending.add(inner)
		}
	}
	c.within = d.pending.moveTo(&d.changes, start)
	return c, ok
}

// planPicked plans the removals, moves and additions of unnamed rows. It plans as for named rows, on
// copies in which each row that a step points at has its selector for a name.
func (p *planner) planPicked(held, now *notation.Node, pairs []match, before *picker) (_ []step, ok bool) {
	p.shared = append(p.shared[:0], pairs...)
	p.steady = p.rising(p.steady, p.shared)
	if len(p.steady) == len(held.Members) && len(p.steady) == len(now.Members) {
		return nil, true
	}
	if len(p.steady) < len(now.Members)/8 {
		return nil, false // pointing at so many rows would cost more than the list
	}
	p.assignFates(held, now, p.steady)
	ok = true
	name := func(row *notation.Node, s *selector) {
		if ok = ok && s != nil; ok {
			row.Name = s.asMember()
		}
	}
	old, rows := slices.Clone(held.Members), slices.Clone(now.Members)
	for i := 0; i < len(old) && ok; i++ {
		if p.heldFates[i] == unshared {
			name(&old[i], before.pick(i, nil))
		}
	}
	after, start := &picker{rows: now.Members}, p.steps.mark()
	p.gather(removed, &notation.Node{Members: old}, p.heldFates)
	p.placeMembers(&notation.Node{Members: rows}, func(position int) { name(&rows[position], after.pick(position, nil)) })
	return p.steps.since(start), ok
}
