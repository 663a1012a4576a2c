package notation

// The lines of a keyframe whose state is not an object with members.
const (
	WholeList  = "(the state is this one list)\n" // it begins the root's Text
	EmptyState = EmptyObject + "\n"
)

// Keyframe writes the complete kernel block.
func (w *Writer) Keyframe(root *Node) {
	w.Text(KeyframeLead)
	if w.Text(root.Text); len(root.Members) == 0 && root.Text == "" {
		w.Text(EmptyState)
	}
	w.Entries(root, root.Members, 0)
}

// Entry writes all of n that follows its name. Its own line is indented by depth.
func (w *Writer) Entry(n *Node, depth int) {
	switch {
	case n.IsCell():
		w.Byte('=')
		w.Value(n)
		w.Byte('\n')
	case n.Kind == Lines:
		w.Text(" (")
		w.FullSize(n)
		w.Text("):\n")
		w.QuotedLines(n.Members)
	case n.HoldsRows():
		w.Text(" (")
		w.FullSize(n)
		w.Text("):\n")
		w.Entries(n, n.Members, depth+1)
	case len(n.Members) == 0: // a row that has only its id
		w.Byte('\n')
	default:
		w.Byte(':')
		w.Body(n.Members, depth)
	}
}

// FullSize writes how many rows or lines n has, with how its rows are named or its lines end.
func (w *Writer) FullSize(n *Node) {
	switch n.Kind {
	case Lines:
		w.Size(len(n.Members), "line")
	case List:
		w.Size(len(n.Members), "unnamed row")
	default:
		w.Size(len(n.Members), "row")
	}
	if n.Kind == Rows {
		w.Text(" by ")
	}
	w.Text(n.Text)
}

// Body writes an object's members: the cells on the current line, and the rest beneath it.
func (w *Writer) Body(members []Node, depth int) {
	cells := 0
	for i := range members {
		if member := &members[i]; member.IsCell() {
			w.Byte(' ')
			w.cell(member)
			cells++
		}
	}
	w.Byte('\n')
	if cells < len(members) {
		w.rows(members, KeyColumn, depth+1, func(_ *Writer, n *Node) bool { return n.IsCell() })
	}
}

// Entries writes some members of a collection, each on a line of its own. Neighbours with the same
// fields share a table.
func (w *Writer) Entries(collection *Node, members []Node, depth int) {
	w.rows(members, NameColumn(collection), depth, func(*Writer, *Node) bool { return false })
}

// maxStrays is how many unlike rows a table may be interrupted by before its header is repeated.
const maxStrays = 3

func (w *Writer) rows(members []Node, nameColumn string, depth int, skip func(*Writer, *Node) bool) {
	next := func(i int) int {
		for i++; i < len(members) && skip(w, &members[i]); i++ {
		}
		return i
	}
	var table *Node // a row of the current table
	strays := 0     // rows since its last
	header := 0     // the number of the header's line
	for i := next(-1); i < len(members); i = next(i) {
		row := &members[i]
		inTable := table != nil && w.sameColumns(table, row, row.Name != "") && w.startsWell(row)
		starts := false
		if j := next(i); !inTable && j < len(members) {
			starts = w.sameColumns(row, &members[j], row.Name != "") && w.hasColumns(row) && w.startsWell(row)
		}
		if starts {
			table = row
		}
		if starts || inTable && w.lines-header >= HeaderEvery && !w.format1 {
			inTable, header = true, w.lines
			w.header(table, nameColumn, depth)
		}
		if strays++; inTable {
			strays = 0
		} else if strays > maxStrays {
			table = nil
		}
		w.writeRow(row, depth, inTable)
	}
}

func (w *Writer) writeRow(row *Node, depth int, inTable bool) {
	w.Indent(depth)
	w.lines++
	switch {
	case inTable:
		w.tableRow(row, depth)
	case row.Name != "":
		w.Text(row.Name)
		w.Entry(row, depth)
	case w.format1:
		w.Value(row)
		w.Byte('\n')
	default:
		w.Byte('-')
		w.Body(row.Members, depth)
	}
}
