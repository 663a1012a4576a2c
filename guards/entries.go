package guards

import (
	"slices"

	"github.com/kernelframe/kernelframe/internal/buffers"
	"github.com/kernelframe/kernelframe/internal/notation"
)

// This file reads whole values: a keyframe, and what a delta adds or replaces. Members gather on
// r.pending until their container is complete.

func (r *Reader) keyframe() notation.Node {
	if r.skip(notation.None + "\n") {
		return notation.NewRoot(nil)
	}
	r.namedLines(0)
	root := notation.NewRoot(r.take(0))
	if r.index(&root, 0).HasRepeats {
		r.fail("a section stands twice")
	}
	return root
}

// take returns the members gathered since start, in memory of their own.
func (r *Reader) take(start int) []notation.Node {
	return slices.Clone(r.borrow(start))
}

// borrow returns the members gathered since start, which last until the next is pushed.
func (r *Reader) borrow(start int) []notation.Node {
	members := r.pending[start:]
	r.pending = r.pending[:start]
	if len(members) == 0 {
		r.fail("expected at least one member")
	}
	if r.err != nil {
		return nil
	}
	return members
}

func (r *Reader) sorted(members []notation.Node) []notation.Node {
	members, repeated := r.sorter.Append(make([]notation.Node, 0, len(members)), members)
	if repeated != "" {
		r.fail("a name stands twice")
	}
	return members
}

func (r *Reader) object(name string, start int) notation.Node {
	return notation.Node{Name: name, Kind: notation.Object, Members: r.sorted(r.borrow(start))}
}

func (r *Reader) push(node notation.Node) { r.pending = buffers.Push(r.pending, node) }

// value reads a value that stands on one line.
func (r *Reader) value(depth int) notation.Node {
	start := len(r.pending)
	switch {
	case r.tooDeep(depth):
		return notation.Node{}
	case r.skip("["):
		for more := true; more; more = r.skip(",") {
			r.push(r.value(depth + 1))
		}
		r.expect("]")
		return notation.Node{Kind: notation.List, Members: r.take(start)}
	case r.skip("{"):
		for more := true; more; more = r.skip(" ") {
			r.cell(depth + 1)
		}
		r.expect("}")
		return r.object("", start)
	}
	return notation.Node{Text: r.keep(r.word(endsValue))}
}

func (r *Reader) cell(depth int) {
	name := r.keep(r.name())
	r.expect("=")
	r.push(named(name, r.value(depth)))
}

func named(name string, node notation.Node) notation.Node {
	node.Name = name
	return node
}

// body reads the cells on the rest of a line, and the entries beneath it.
func (r *Reader) body(indent int) {
	for r.skip(" ") {
		r.cell(0)
	}
	r.expect("\n")
	r.namedLines(indent + 1)
}

// entry reads all that follows a name.
func (r *Reader) entry(name string, indent int) notation.Node {
	start := len(r.pending)
	if r.skip("=") {
		cell := named(name, r.value(0))
		r.expect("\n")
		return cell
	}
	if r.skip(":") {
		r.body(indent)
		return r.object(name, start)
	}
	r.expect(" (")
	count, unnamed := r.size()
	rows := notation.Node{Name: name, Kind: notation.List}
	if !unnamed && r.skip(" by ") {
		field := r.pos
		if r.name(); r.skip(".") {
			r.name()
		}
		rows.Kind, rows.Text = notation.Rows, r.keep(r.text[field:r.pos])
	}
	r.expect("):\n")
	if unnamed {
		r.unnamedLines(indent + 1)
	} else {
		r.namedLines(indent + 1)
	}
	if len(r.pending)-start != count {
		r.fail("the number of rows is not the one stated")
	}
	if !unnamed && rows.Kind != notation.Rows {
		return r.object(name, start)
	}
	rows.Members = r.take(start)
	return rows
}

func (r *Reader) namedLines(indent int) {
	table := len(r.columns)
	for !r.tooDeep(indent) && r.line(indent) {
		if r.header(table) {
			continue
		}
		name := r.keep(r.name())
		if !r.atTableValues() {
			r.push(r.entry(name, indent))
			continue
		}
		start := len(r.pending)
		r.expect(" ")
		r.tableValues(r.columns[table:])
		r.namedLines(indent + 1)
		r.push(r.object(name, start))
	}
	r.columns = r.columns[:table]
}

func (r *Reader) unnamedLines(indent int) {
	table := len(r.columns)
	for r.line(indent) {
		switch start := len(r.pending); {
		case r.header(table):
		case r.peek() == '{':
			r.push(r.value(0))
			r.expect("\n")
		default:
			r.tableValues(r.columns[table:])
			r.push(r.object("", start))
		}
	}
	r.columns = r.columns[:table]
}

// header reads a table's header, if one is next, in place of the columns from start on.
func (r *Reader) header(start int) bool {
	if !r.skip("[") {
		return false
	}
	r.columns = r.columns[:start]
	for more := true; more; more = r.skip(" ") {
		for depth, dotted := 0, true; dotted && !r.tooDeep(depth); depth, dotted = depth+1, r.skip(".") {
			r.columns = append(r.columns, r.keep(r.name()))
		}
		r.columns = append(r.columns, "")
	}
	r.expect("]\n")
	return true
}

func (r *Reader) atTableValues() bool {
	rest := r.rest()
	return len(rest) > 1 && rest[0] == ' ' && rest[1] != '('
}

// tableValues reads the rest of a table's line. Neighbouring columns that share the start of a
// dotted name make one nested object.
func (r *Reader) tableValues(columns []string) {
	if len(columns) == 0 {
		r.fail("a table row with no header")
	}
	var open []string // the nested objects that the last column lay in
	var starts []int
	closeTo := func(depth int) {
		for i := len(starts) - 1; i >= depth; i-- {
			r.push(r.object(open[i], starts[i]))
		}
		starts = starts[:depth]
	}
	for len(columns) > 0 && r.err == nil {
		last := slices.Index(columns, "") - 1
		shared := 0
		for shared < min(last, len(open)) && open[shared] == columns[shared] {
			shared++
		}
		closeTo(shared)
		for open = columns[:last]; len(starts) < last; {
			starts = append(starts, len(r.pending))
		}
		r.push(named(columns[last], r.value(0)))
		if columns = columns[last+2:]; len(columns) > 0 {
			r.expect(" ")
		}
	}
	closeTo(0)
	r.expect("\n")
}
