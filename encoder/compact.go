package encoder

import (
	"slices"
	"strings"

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
	w.edits(root, -1, everyChange, true)
}

// scope is which of the changes within a container are left to write.
type scope bool

const (
	everyChange    scope = false
	outsideColumns scope = true // the container is a table's row, and its line has been written
)

// edits writes the rest of a container's line, and the lines beneath. If that line can take no cells,
// as the root's cannot, it has been ended, and the cells get a line of their own.
//
// The rows that change come after the removals, which pick rows as the reader holds them, and before
// the additions, so that they are not taken for more added rows.
func (w *compactWriter) edits(c *change, indent int, scope scope, lineEnded bool) {
	rows, tabled := w.findTables(c, scope)
	left := func(i int) bool { return !tabled[i] && (scope == everyChange || !c.within[i].flat) }
	for i := range c.within {
		if inner := &c.within[i]; left(i) && isOneCell(inner) {
			if lineEnded {
				w.Indent(indent + 1)
			} else {
				w.Byte(' ')
			}
			lineEnded = false
			cell := w.chain(inner)
			w.Byte('=')
			w.Value(cell.node)
		}
	}
	if !lineEnded {
		w.Byte('\n')
	}
	steps := c.steps
	for ; len(steps) > 0 && (steps[0].verb == removed || steps[0].verb == unreported); steps = steps[1:] {
		w.step(steps[0], c, indent+1)
	}
	for i := range c.within {
		if inner := &c.within[i]; left(i) && !isOneCell(inner) {
			w.entry(inner, indent+1)
		}
	}
	w.tables(rows, c, indent+1)
	for _, s := range steps {
		w.step(s, c, indent+1)
	}
}

// only returns the one change that c merely leads to, or nil.
func only(c *change) *change {
	if len(c.within) == 1 && len(c.steps) == 0 && !c.restyled && !c.sized && c.selector == nil && c.within[0].selector == nil {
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
	if c.selector != nil {
		w.Text(c.selector.String())
	} else {
		c = w.chain(c)
	}
	// An object of fields has no size worth stating.
	holdsRows := c.node.HoldsRows()
	sized := c.restyled || (holdsRows || c.node.Kind == notation.List) && c.selector == nil && (c.sized || changesMembers(c.steps))
	if sized {
		if w.Text(" (now "); c.restyled {
			w.FullSize(c.node)
		} else if holdsRows {
			w.Size(len(c.node.Members), "row")
		} else {
			w.Size(len(c.node.Members), "item")
		}
		w.Text("):\n")
	} else {
		w.Byte(':')
	}
	w.edits(c, indent, everyChange, sized)
}

func changesMembers(steps []step) bool {
	return slices.ContainsFunc(steps, func(s step) bool { return s.verb == added || s.verb == removed })
}

func (w *compactWriter) step(s step, c *change, indent int) {
	w.Indent(indent)
	w.Text(string(s.verb))
	switch {
	case s.verb == notThere || s.verb == stillThere:
		w.Byte(':')
		w.identities(s.members, ",")
	case s.rewords || c.node.Kind == notation.Lines:
		w.Byte('\n')
		w.QuotedLines(s.members)
		return
	case s.verb == added:
		w.place(s.place, s.after)
		w.Byte(':')
		w.additions(s.members, c, indent)
		return
	case s.verb == moved:
		w.identities(s.members, ",")
		w.Text(" to")
		w.place(place(strings.TrimPrefix(string(s.place), " at")), s.after)
	case isUnnamed(c) && s.members[0].Name != "": // picked out by selectors
		w.identities(s.members, ",")
	default:
		w.place(s.place, s.after)
		w.Byte(':')
		w.identities(s.members, "")
	}
	w.Byte('\n')
}

// isUnnamed reports whether a collection's members are edited without names.
func isUnnamed(c *change) bool { return c.node.Kind == notation.List || c.restyled }

func (w *compactWriter) place(words place, after *notation.Node) {
	if w.Text(string(words)); after != nil {
		w.identity(after)
	}
}

func (w *compactWriter) additions(members []notation.Node, c *change, indent int) {
	switch {
	case c.node.Kind == notation.Object:
		w.Body(members, indent)
	case c.node.HoldsRows():
		w.Byte('\n')
		w.Entries(c.node, members, indent+1)
	default:
		w.identities(members, "")
		w.Byte('\n')
	}
}

func (w *compactWriter) identities(members []notation.Node, separator string) {
	for i := range members {
		if i > 0 {
			w.Text(separator)
		}
		w.Byte(' ')
		w.identity(&members[i])
	}
}

func (w *compactWriter) identity(member *notation.Node) {
	if member.Name == "" {
		w.Value(member)
	} else {
		w.Text(member.Name)
	}
}
