package notation

// A table's columns are the cells of a row, and those of the plain objects in it, under dotted
// names. The rest of a named row goes on lines beneath it. An unnamed row has only its one line, so
// there everything is a column.

// isPlain reports whether n is an object with nothing but cells and plain objects in it.
func isPlain(n *Node) bool {
	if n.Kind != Object || n.IsGrid() {
		return false
	}
	for i := range n.Members {
		if member := &n.Members[i]; !member.IsCell() && !isPlain(member) {
			return false
		}
	}
	return true
}

func isInColumns(n *Node) bool { return n.IsCell() || isPlain(n) }

// hasColumns reports whether a row can stand in a table. An unnamed row must begin with a scalar,
// or its line could be taken for a header or for a whole row.
func hasColumns(row *Node, named bool) bool {
	if !named {
		first := &row.Members[0]
		for isPlain(first) {
			first = &first.Members[0]
		}
		return first.Kind == Scalar
	}
	for i := range row.Members {
		if isInColumns(&row.Members[i]) {
			return !row.IsGrid()
		}
	}
	return false
}

// sameColumns reports whether two rows have the same fields, laid out in the same way.
func sameColumns(a, b *Node, named bool) bool {
	if a.Kind != Object || b.Kind != Object || len(a.Members) != len(b.Members) {
		return false
	}
	for i := range a.Members {
		x, y := &a.Members[i], &b.Members[i]
		switch {
		case x.Name != y.Name:
			return false
		case x.Kind == Scalar && y.Kind == Scalar:
		case isPlain(x) || isPlain(y):
			if !isPlain(x) || !isPlain(y) || !sameColumns(x, y, named) {
				return false
			}
		case named && x.IsCell() != y.IsCell(), !named && (x.Kind == Scalar) != (y.Kind == Scalar) && i == 0:
			return false
		}
	}
	return true
}

func (w *Writer) header(row *Node, named bool, depth int) {
	w.Indent(depth)
	start := len(w.Buf)
	w.columnNames(row, named)
	w.Buf[start] = '[' // in place of the space before the first name
	w.Text("]\n")
}

func (w *Writer) columnNames(row *Node, named bool) {
	for i := range row.Members {
		if member := &row.Members[i]; isPlain(member) {
			w.path = append(w.path, member.Name)
			w.columnNames(member, named)
			w.path = w.path[:len(w.path)-1]
		} else if !named || member.IsCell() {
			w.Byte(' ')
			w.Path(w.path, member.Name)
		}
	}
}

func (w *Writer) tableRow(row *Node, named bool, depth int) {
	w.Text(row.Name)
	whole := w.columnValues(row, named, named)
	w.Byte('\n')
	if !whole {
		w.lines(row.Members, depth+1, isInColumns)
	}
}

// columnValues reports whether the columns hold the whole row.
func (w *Writer) columnValues(row *Node, named, spaced bool) (whole bool) {
	whole = true
	for i := range row.Members {
		switch member := &row.Members[i]; {
		case member.Kind == Object && isPlain(member):
			w.columnValues(member, named, spaced || i > 0)
		case !named || member.IsCell():
			if spaced || i > 0 {
				w.Byte(' ')
			}
			w.Value(member)
		default:
			whole = false
		}
	}
	return whole
}
