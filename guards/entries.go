package guards

import (
	"slices"
	"strconv"
	"strings"

	"github.com/kernelframe/kernelframe/internal/buffers"
	"github.com/kernelframe/kernelframe/internal/notation"
)

// This file reads whole values: a keyframe, and what a delta adds or replaces. Members gather on
// r.pending until their container is complete.

func (r *Reader) keyframe() notation.Node {
	if r.skip(notation.EmptyState) || r.Format1 && r.skip(notation.None+"\n") {
		return notation.NewRoot(nil)
	}
	start := r.pos
	for r.skip("(") {
		r.restOfLine()
		r.expect("\n")
	}
	remarks := r.text[start:r.pos]
	if r.namedLines(0, notation.KeyColumn); len(r.pending) == 0 && remarks != "" {
		return notation.Node{Kind: notation.Object, Text: remarks}
	}
	root := notation.NewRoot(r.take(0))
	if r.index(&root, 0).HasRepeats {
		r.fail("a section stands twice")
	}
	root.Text = remarks
	if r.Format1 {
		if root.Kind = notation.Sections; slices.IsSortedFunc(root.Members, notation.Format1Order) {
			root.Kind, root.Members = notation.Object, r.sorted(root.Members)
		}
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

func (r *Reader) push(node notation.Node) {
	r.spend(1, 1+len(node.Name)/bytesPerStep)
	r.pending = buffers.Push(r.pending, node)
}

// value reads a value that stands on one line.
func (r *Reader) value(depth int) notation.Node {
	start := len(r.pending)
	switch {
	case r.tooDeep(depth):
		return notation.Node{}
	case r.skip(notation.EmptyList):
		return notation.Node{Text: notation.EmptyList}
	case r.skip(notation.EmptyObject):
		return notation.Node{Text: notation.EmptyObject}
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
	word := r.word(endsValue)
	if !r.Format1 && strings.HasPrefix(word, `"`) && strings.Contains(word, `\n`) {
		if text := notation.Unquote(word); notation.HasLines(text) {
			if r.spend(strings.Count(text, "\n"), 0); r.err != nil {
				return notation.Node{}
			}
			lines, ends := notation.AppendLines(nil, text)
			return notation.Node{Kind: notation.Lines, Text: ends, Members: lines}
		}
	}
	return notation.Node{Text: r.keep(word)}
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
func (r *Reader) body(indent int, nameColumn string) {
	for r.skip(" ") {
		r.cell(0)
	}
	r.expect("\n")
	r.namedLines(indent+1, nameColumn)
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
		r.body(indent, notation.KeyColumn)
		return r.object(name, start)
	}
	if r.skip("\n") { // a row that has only its id
		return notation.Node{Name: name, Kind: notation.Object}
	}
	r.expect(" (")
	count, collection := r.size()
	r.expect("):\n")
	switch collection.Kind {
	case notation.Lines:
		r.quotedLines()
	case notation.List:
		r.unnamedLines(indent + 1)
	default:
		r.namedLines(indent+1, notation.NameColumn(&collection))
	}
	if len(r.pending)-start != count {
		r.fail("the number of rows or lines is not the one stated")
	}
	if collection.Kind == notation.Object {
		return r.object(name, start)
	}
	collection.Name, collection.Members = name, r.take(start)
	if collection.Kind == notation.Rows {
		if r.names.Reset(collection.Members); r.names.HasRepeats {
			r.fail("a name stands twice")
		}
	}
	return collection
}

// size reads a count and what it is of, such as "3 rows by id". The node has the kind and the Text that
// those words give.
func (r *Reader) size() (count int, of notation.Node) {
	count, err := strconv.Atoi(r.name())
	if err != nil || count < 0 {
		r.fail("expected a count")
	}
	switch {
	case r.skip(" line"):
		of.Kind = notation.Lines
	case r.skip(" unnamed row"):
		of.Kind = notation.List
	case r.skip(" row"), r.skip(" item"):
		of.Kind = notation.Object
	default:
		r.fail("expected what is counted")
	}
	if count != 1 {
		r.expect("s")
	}
	start := r.pos
	if of.Kind == notation.Lines {
		r.skip(notation.CRLF)
		r.skip(notation.FinalNewline)
		of.Text = r.keep(r.text[start:r.pos])
	} else if of.Kind == notation.Object && r.skip(" by ") {
		of.Kind, of.Text = notation.Rows, r.keep(r.field().String())
	}
	return count, of
}

func (r *Reader) field() notation.Field {
	first := r.name()
	if r.skip(".") {
		return notation.Field{Object: first, Name: r.name()}
	}
	return notation.Field{Name: first}
}

func (r *Reader) namedLines(indent int, nameColumn string) {
	table := len(r.columns)
	for !r.tooDeep(indent) && r.line(indent) {
		if r.header(table, nameColumn) {
			continue
		}
		if name := r.keep(r.name()); r.atTableValues() {
			r.expect(" ")
			r.push(r.tableRow(name, r.columns[table:], indent))
		} else {
			r.push(r.entry(name, indent))
		}
	}
	r.columns = r.columns[:table]
}

func (r *Reader) unnamedLines(indent int) {
	table := len(r.columns)
	for !r.tooDeep(indent) && r.line(indent) {
		switch start, rest := len(r.pending), r.rest(); {
		case r.header(table, ""):
		case r.Format1 && r.peek() == '{':
			r.push(r.value(0))
			r.expect("\n")
		case !r.Format1 && (strings.HasPrefix(rest, "- ") || strings.HasPrefix(rest, "-\n")):
			r.skip("-")
			r.body(indent, notation.KeyColumn)
			r.push(r.object("", start))
		default:
			r.push(r.tableRow("", r.columns[table:], indent))
		}
	}
	r.columns = r.columns[:table]
}

// tableRow reads a row's values, and the entries beneath them.
func (r *Reader) tableRow(name string, columns []string, indent int) notation.Node {
	start := len(r.pending)
	r.tableValues(columns)
	r.namedLines(indent+1, notation.KeyColumn)
	return r.object(name, start)
}

// header reads a table's header, if one is next, in place of the columns from start on. Named rows'
// headers begin with nameColumn.
func (r *Reader) header(start int, nameColumn string) bool {
	if strings.HasPrefix(r.rest(), notation.EmptyList) || !r.skip("[") {
		return false
	}
	if nameColumn != "" && !r.Format1 {
		r.expect(nameColumn)
		r.expect(" ")
	}
	r.columnNames(start, false)
	return true
}

// columnNames reads the rest of a header. After a selector, a column may be marked as the new value.
func (r *Reader) columnNames(start int, afterSelector bool) {
	r.columns = r.columns[:start]
	for more := true; more; more = r.skip(" ") {
		for depth, dotted := 0, true; dotted && !r.tooDeep(depth); depth, dotted = depth+1, r.skip(".") {
			r.spend(1, 0)
			r.columns = append(r.columns, r.keep(r.name()))
		}
		if r.columns = append(r.columns, ""); afterSelector {
			r.skip(" (new)")
		}
	}
	r.expect("]\n")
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
		for _, name := range columns[:last] {
			r.spend(0, 1+len(name)/bytesPerStep)
		}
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
