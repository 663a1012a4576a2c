package guards

import (
	"slices"

	"github.com/kernelframe/kernelframe/internal/notation"
)

// edits applies the lines of a compact delta that stand under target, a node at the given depth.
func (r *Reader) edits(target *notation.Node, depth, indent int) {
	if target.IsSingle() {
		if !r.editWords(target, indent) {
			r.editText(target, indent)
		}
		r.notes(target, depth, indent)
		return
	}
	level := r.level(depth)
	level.roster.active, level.picker = false, picker{}
	table := len(r.columns)
	for !r.tooDeep(depth) && r.editLine(target, indent) {
		switch {
		case r.membership(target, depth, indent):
		case target.Kind == notation.List:
			r.editUnnamedRow(target, depth, indent, table)
		case r.header(table, notation.NameColumn(target)):
		case r.skip("replaced "):
			node, _ := r.path(target, depth)
			*node = r.entry(node.Name, indent)
		default:
			r.edit(target, depth, indent, r.columns[table:])
		}
	}
	r.columns, level.picker = r.columns[:table], picker{}
	if level.roster.active && r.err == nil {
		r.settle(target, depth)
	}
	if target.Kind == notation.List {
		r.editWords(target, indent)
	}
	r.notes(target, depth, indent)
}

// edit applies a line that begins with a path.
func (r *Reader) edit(target *notation.Node, depth, indent int, columns []string) {
	node, nodeDepth := r.path(target, depth)
	size, now := -1, notation.Node{Kind: notation.Object}
	switch {
	case r.skip("="):
		r.set(node)
		r.setFields(target, depth)
		return
	case r.atTableValues():
		r.setColumns(node, nodeDepth, columns)
	default:
		if r.skip(" (now ") {
			size, now = r.size()
			r.expect(")")
		}
		r.expect(":")
		r.setFields(node, nodeDepth)
	}
	// Rows that get other names, or lose them, are edited without any.
	if now.Kind == notation.List || now.Kind == notation.Rows {
		r.spendOn(node.Members)
		if r.spend(0, notation.Count(node)); r.err == nil {
			*node = *notation.Unnamed(node)
		}
	}
	r.edits(node, nodeDepth, indent+1)
	if size >= 0 && size != len(node.Members) {
		r.fail("the new size is not the one stated")
	}
	r.restyle(node, &now)
}

// restyle gives a collection the row names or the line ends that its new size was stated with.
func (r *Reader) restyle(node, now *notation.Node) {
	switch {
	case now.Kind == notation.Object || r.err != nil:
	case now.Kind == notation.Rows && node.Kind == notation.List:
		*node = notation.Clone(node) // naming writes to the rows
		field := notation.ParseField(now.Text)
		if _, problem := r.namer.Check(node, field); problem != "" {
			r.fail("the rows cannot be named by that field")
		} else {
			r.namer.Take(node, field)
		}
	case now.Kind == node.Kind:
		node.Text = now.Text
	default:
		r.fail("the anchor does not hold what its size counts")
	}
}

func (r *Reader) set(node *notation.Node) { *node = named(node.Name, r.value(0)) }

// setFields applies the path=value pairs on the rest of the line.
func (r *Reader) setFields(target *notation.Node, depth int) {
	for r.skip(" ") {
		node, _ := r.path(target, depth)
		r.expect("=")
		r.set(node)
	}
	r.expect("\n")
}

func (r *Reader) setColumns(row *notation.Node, depth int, columns []string) {
	if len(columns) == 0 {
		r.fail("a table row with no header")
	}
	for len(columns) > 0 && r.err == nil {
		end := slices.Index(columns, "")
		node := row
		for i, name := range columns[:end] {
			node = r.mustFind(node, name, depth+i)
		}
		r.expect(" ")
		r.set(node)
		columns = columns[end+1:]
	}
	r.setFields(row, depth)
}
