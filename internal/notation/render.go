package notation

// maxStrays is how many unlike rows a table may be interrupted by before its header is repeated.
const maxStrays = 3

// Keyframe writes the complete kernel block.
func (w *Writer) Keyframe(root *Node) {
	w.Text(KeyframeLead)
	if len(root.Members) == 0 {
		w.Text(None + "\n")
	}
	w.Lines(root.Members, 0)
}

// Entry writes all of n that follows its name. Its own line is indented by depth.
func (w *Writer) Entry(n *Node, depth int) {
	switch {
	case n.IsCell():
		w.Byte('=')
		w.Value(n)
		w.Byte('\n')
	case n.HoldsRows():
		w.Text(" (")
		if n.Kind == List {
			w.Size(len(n.Members), "unnamed row")
		} else {
			w.Size(len(n.Members), "row")
		}
		if n.Kind == Rows {
			w.Text(" by ")
			w.Text(n.Text)
		}
		w.Text("):\n")
		w.Lines(n.Members, depth+1)
	default:
		w.Byte(':')
		w.Body(n.Members, depth)
	}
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
		w.lines(members, depth+1, (*Node).IsCell)
	}
}

// Lines writes each member on a line of its own, in order. Neighbours with the same fields share a
// table.
func (w *Writer) Lines(members []Node, depth int) {
	w.lines(members, depth, func(*Node) bool { return false })
}

func (w *Writer) lines(members []Node, depth int, skip func(*Node) bool) {
	next := func(i int) int {
		for i++; i < len(members) && skip(&members[i]); i++ {
		}
		return i
	}
	var table *Node // the last row written under the current header
	strays := 0     // rows since then
	for i := next(-1); i < len(members); i = next(i) {
		row := &members[i]
		named := row.Name != ""
		inTable := table != nil && sameColumns(table, row, named)
		if j := next(i); !inTable && j < len(members) && sameColumns(row, &members[j], named) && hasColumns(row, named) {
			inTable = true
			w.header(row, named, depth)
		}
		if strays++; inTable {
			table, strays = row, 0
		} else if strays > maxStrays {
			table = nil
		}
		w.Indent(depth)
		switch {
		case inTable:
			w.tableRow(row, named, depth)
		case named:
			w.Text(row.Name)
			w.Entry(row, depth)
		default:
			w.Value(row)
			w.Byte('\n')
		}
	}
}
