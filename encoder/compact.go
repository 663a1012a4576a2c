package encoder

import (
	"github.com/kernelframe/kernelframe/internal/notation"
)

// compactWriter writes changes in the compact encoding.
type compactWriter struct {
	*notation.Writer
	path   notation.Anchor // of the column being named
	rows   slab[tableRow]
	tabled slab[bool] // for each change within the open containers, whether a table has it
}

func (w *compactWriter) write(to *notation.Writer, root *change) {
	w.Writer = to
	w.rows.reset()
	w.tabled.reset()
	w.edits(root, -1, everyChange)
}

// scope is which of the changes within a container are left to write.
type scope bool

const (
	everyChange    scope = false
	outsideColumns scope = true // the container is a table's row, and its line has been written
)

// edits writes the rest of a container's line, and the lines beneath. The root's indent is -1: its
// line has no name, and is left out if no cell stands on it.
func (w *compactWriter) edits(c *change, indent int, scope scope) {
	rows, tabled := w.findTables(c, scope)
	left := func(i int) bool { return !tabled[i] && (scope == everyChange || !c.within[i].flat) }

	started := indent >= 0
	for i := range c.within {
		if inner := &c.within[i]; left(i) && isOneCell(inner) {
			if started {
				w.Byte(' ')
			}
			started = true
			cell := w.chain(inner)
			w.Byte('=')
			w.Value(cell.node)
		}
	}
	if started {
		w.Byte('\n')
	}
	for _, s := range c.steps {
		w.step(s, c.node, indent+1)
	}
	w.tables(rows, indent+1)
	for i := range c.within {
		if inner := &c.within[i]; left(i) && !isOneCell(inner) {
			w.entry(inner, indent+1)
		}
	}
}

// only returns the one change that c merely leads to, or nil.
func only(c *change) *change {
	if len(c.within) == 1 && len(c.steps) == 0 {
		return &c.within[0]
	}
	return nil
}

func endOfChain(c *change) *change {
	for only(c) != nil {
		c = only(c)
	}
	return c
}

func isOneCell(c *change) bool { return endOfChain(c).action == set }

// chain writes the dotted path through containers that have just one change, and returns its end.
func (w *compactWriter) chain(c *change) *change {
	for ; only(c) != nil; c = only(c) {
		w.Text(c.node.Name)
		w.Byte('.')
	}
	w.Text(c.node.Name)
	return c
}

func (w *compactWriter) entry(c *change, indent int) {
	w.Indent(indent)
	if endOfChain(c).action == replace {
		w.Text("replaced ")
		w.Entry(w.chain(c).node, indent)
		return
	}
	c = w.chain(c)
	if noun := nounFor(c.node); noun != "" && changesMembers(c.steps) {
		w.Text(" (now ")
		w.Size(len(c.node.Members), noun)
		w.Byte(')')
	}
	w.Byte(':')
	w.edits(c, indent, everyChange)
}

// nounFor says what a collection is made of. An object of fields has no size worth stating.
func nounFor(n *notation.Node) string {
	switch {
	case n.HoldsRows():
		return "row"
	case n.Kind == notation.List:
		return "item"
	}
	return ""
}

func changesMembers(steps []step) bool {
	for _, s := range steps {
		if s.verb == added || s.verb == removed {
			return true
		}
	}
	return false
}

func (w *compactWriter) step(s step, collection *notation.Node, indent int) {
	w.Indent(indent)
	w.Text(string(s.verb))
	if s.verb == changed {
		w.Byte(' ')
		w.Value(s.after)
		w.Text(" to ")
		w.Value(&s.members[0])
		w.Byte('\n')
		return
	}
	switch {
	case s.place == atStart && s.verb == moved:
		w.Text(" to start")
	case s.place == atStart:
		w.Text(" at start")
	case s.place == atEnd:
		w.Text(" at end")
	case s.place == afterMember:
		w.Text(" after ")
		w.identity(s.after)
	}
	w.Byte(':')

	members := notation.Node{Kind: notation.List, Members: s.members}
	switch {
	case s.verb == added && collection.Kind == notation.Object:
		w.Body(s.members, indent)
	case s.verb == added && collection.Kind == notation.Rows,
		collection.Kind == notation.List && len(s.members) > 1 && members.HoldsRows():
		w.Byte('\n')
		w.Lines(s.members, indent+1)
	default:
		for i := range s.members {
			w.Byte(' ')
			w.identity(&s.members[i])
		}
		w.Byte('\n')
	}
}

func (w *compactWriter) identity(member *notation.Node) {
	if member.Name == "" {
		w.Value(member)
	} else {
		w.Text(member.Name)
	}
}
