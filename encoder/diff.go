package encoder

import (
	"math"
	"slices"

	"github.com/kernelframe/kernelframe/internal/notation"
)

// differ finds the changes between two kernels.
type differ struct {
	encoding Encoding
	pending  slab[change] // the changes within the containers being compared
	changes  slab[change]
	planner  planner
	lists    int // that the node being compared lies in
}

func (d *differ) diffRoot(held, now *notation.Node, encoding Encoding) change {
	d.encoding = encoding
	d.pending.reset()
	d.changes.reset()
	d.planner.steps.reset()
	d.planner.members.reset()
	root := d.diff(held, now)
	root.held, root.node = held, now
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
	case isText(held) && isText(now):
		return d.diffText(c)
	case held.Kind == notation.List && now.Kind == notation.List:
		return d.diffList(c, held, now)
	case held.Kind != now.Kind || held.Text != now.Text:
		if c.restyled = isArrayOfRows(held) && isArrayOfRows(now); c.restyled {
			return d.diffList(c, notation.Unnamed(held), notation.Unnamed(now))
		}
		return restate(c)
	case notation.SameNames(held, now):
		for i := range now.Members {
			d.diffMember(now, &held.Members[i], &now.Members[i])
		}
	default:
		d.planner.findShared(held, now)
		c.steps = d.planner.planDistinct(held, now)
		for _, m := range slices.Clone(d.planner.shared) { // the planner is used again within
			d.diffMember(now, &held.Members[m.held], &now.Members[m.now])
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

func (d *differ) diffMember(parent, held, now *notation.Node) {
	if now.Kind == notation.Scalar && held.Kind == notation.Scalar && now.Text == held.Text {
		return
	}
	c := d.diff(held, now)
	if len(c.steps) > 0 && parent.Kind == notation.Rows {
		// The object that holds a row's id is there all along, so it must not be said to come or go.
		if holder := notation.ParseField(parent.Text).Object; (held.Member(holder) == nil) != (now.Member(holder) == nil) {
			c = restate(c)
		}
	}
	if c.action != keep {
		d.pending.add(c)
	}
}

func isArrayOfRows(n *notation.Node) bool {
	return n.Kind == notation.Rows || n.Kind == notation.List && n.HoldsRows()
}

// diffList edits a list's members, and then the words of its texts.
func (d *differ) diffList(c change, held, now *notation.Node) change {
	// Deep inside lists, the same members must not be read again at every level. Hashes see to that.
	const shallow = 3
	d.lists++
	defer func() { d.lists-- }()
	if (d.lists <= shallow || held.Hash() == now.Hash()) && notation.Equal(held, now) {
		if !c.restyled {
			return change{}
		} else if d.encoding == Compact {
			return c
		}
	}
	if d.encoding != Compact {
		return restate(c)
	}
	var words []step
	if d.lists <= 2*shallow && !c.restyled {
		if now, words = d.planner.rewordList(held, now); len(words) > 0 && notation.Equal(held, now) {
			c.steps = words
			return c
		}
	}
	if c = d.diffMembers(c, held, now); c.action == edit {
		c.steps, c.size = append(c.steps, words...), 0
	}
	return c
}

// diffMembers takes the shortest of three ways: picking rows out by their fields, telling members by
// their whole values, and giving the list whole.
func (d *differ) diffMembers(c change, held, now *notation.Node) change {
	if slices.ContainsFunc(now.Members, func(n notation.Node) bool { return n.Kind == notation.Object }) {
		if picked, ok := d.diffRows(c, held, now); ok && picked.cost() < wholeCost(now.Members, picked.cost()+1) {
			if len(picked.steps)+len(picked.within) == 0 && !c.restyled {
				return change{}
			}
			return picked
		}
	}
	if c.steps = d.planner.planList(held, now, wholeCost(now.Members, math.MaxInt)); len(c.steps) > 0 {
		return c
	}
	return restate(c)
}

// diffText edits a text by its lines, which are easiest to read, unless its words cost much less.
func (d *differ) diffText(c change) change {
	if notation.Equal(c.held, c.node) {
		return change{}
	}
	best, mayReword := restate(c), d.encoding == Compact
	if byLines := c; mayReword && c.held.Kind == notation.Lines && c.node.Kind == notation.Lines && c.held.Text == c.node.Text {
		byLines.steps, mayReword = d.planner.planText(c.held, c.node)
		if len(byLines.steps) > 0 && byLines.cost() < stepCost+wholeCost(c.node.Members, byLines.cost()) {
			best = byLines
		}
	}
	if mayReword && best.cost() >= longText {
		old := c.held.Content()
		if c.steps = d.planner.planWords(old, c.node.Content(), &searcher{text: old}, best.cost()); len(c.steps) > 0 {
			return c
		}
	}
	return best
}

func restate(c change) change {
	if c.node.IsCell() {
		return change{action: set, flat: true, node: c.node, held: c.held}
	}
	return change{action: replace, node: c.node, held: c.held}
}
