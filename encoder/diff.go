package encoder

import (
	"github.com/kernelframe/kernelframe/internal/notation"
)

// differ finds the changes between two kernels.
type differ struct {
	encoding Encoding
	pending  slab[change] // the changes within the containers being compared
	changes  slab[change]
	matches  slab[match] // the rows that the open containers have in common
	planner  planner
}

// match pairs a member with the same member in the reader's copy, by position.
type match struct{ held, now int }

func (d *differ) diffRoot(held, now *notation.Node, encoding Encoding) change {
	d.encoding = encoding
	d.pending.reset()
	d.changes.reset()
	d.matches.reset()
	d.planner.reset()
	root := d.diff(held, now)
	for i := range root.steps {
		if root.steps[i].verb == removed {
			root.steps[i].verb = unreported
		}
	}
	if root.action == edit && now.Kind == notation.Sections && len(root.steps) > 0 {
		root.action = replace
	}
	return root
}

func (d *differ) diff(held, now *notation.Node) change {
	c := change{action: edit, node: now, held: held}
	start := d.pending.mark()
	switch {
	case held.Kind != now.Kind || held.Text != now.Text:
		return restate(c)
	case now.Kind == notation.List:
		return d.diffList(c)
	case notation.SameNames(held, now):
		for i := range now.Members {
			d.diffMember(&held.Members[i], &now.Members[i])
		}
	default:
		mark := d.matches.mark()
		if now.Kind == notation.Object {
			c.steps = d.planner.planSorted(held, now, &d.matches)
		} else {
			c.steps = d.planner.planNamed(held, now, &d.matches)
		}
		for _, m := range d.matches.since(mark) {
			d.diffMember(&held.Members[m.held], &now.Members[m.now])
		}
	}
	if c.within = d.pending.moveTo(&d.changes, start); len(c.within)+len(c.steps) == 0 {
		return change{node: now}
	}
	c.flat = isRow(&c)
	for i := range c.within {
		c.flat = c.flat && c.within[i].flat
	}
	return c
}

func (d *differ) diffMember(held, now *notation.Node) {
	if now.Kind == notation.Scalar && held.Kind == notation.Scalar && now.Text == held.Text {
		return
	}
	if c := d.diff(held, now); c.action != keep {
		d.pending.add(c)
	}
}

func (d *differ) diffList(c change) change {
	if notation.Equal(c.held, c.node) {
		return change{}
	}
	if d.encoding == Compact {
		if c.steps = d.planner.planList(c.held, c.node); len(c.steps) > 0 {
			return c
		}
	}
	return restate(c)
}

func restate(c change) change {
	if c.action = replace; c.node.IsCell() {
		c.action, c.flat = set, true
	}
	return c
}
