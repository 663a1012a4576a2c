package notation

// A table's columns are the cells of a row, and those of the plain objects in it, under dotted names.
// The rest of the row goes on lines beneath it.

const (
	// KeyColumn heads the names of an object's members.
	KeyColumn = "key"
	// HeaderEvery is how many entries and lines of text may follow a header before it is repeated.
	HeaderEvery = 50
	// plainDepth is how far a plain object may nest.
	plainDepth = 3
)

// NameColumn returns what a table's header calls the names of a collection's members.
func NameColumn(collection *Node) string {
	if collection.Kind == Rows {
		return collection.Text
	}
	return KeyColumn
}

// isPlain reports whether n is an object with nothing but cells and plain objects in it.
func (w *Writer) isPlain(n *Node) bool {
	if w.format1 {
		return isPlainWithin(n, MaxDepth)
	}
	return isPlainWithin(n, plainDepth)
}

func isPlainWithin(n *Node, depth int) bool {
	if n.Kind != Object || depth == 0 || len(n.Members) == 0 || n.IsGrid() {
		return false
	}
	for i := range n.Members {
		if member := &n.Members[i]; !member.IsCell() && !isPlainWithin(member, depth-1) {
			return false
		}
	}
	return true
}

func (w *Writer) isInColumns(n *Node) bool { return n.IsCell() || w.isPlain(n) }

// allInColumns reports whether even the lists of a row are columns, as in format 1's unnamed rows.
func (w *Writer) allInColumns(named bool) bool { return w.format1 && !named }

func (w *Writer) hasColumns(row *Node) bool {
	whole := w.allInColumns(row.Name != "")
	return w.firstColumn(row, whole) != nil && (whole || !row.IsGrid())
}

// startsWell is false for an unnamed row that begins with a list, which would look like a header.
func (w *Writer) startsWell(row *Node) bool {
	return row.Name != "" || w.firstColumn(row, w.format1).Kind == Scalar
}

func (w *Writer) firstColumn(row *Node, whole bool) *Node {
	for i := range row.Members {
		if member := &row.Members[i]; w.isPlain(member) {
			return w.firstColumn(member, whole)
		} else if whole || member.IsCell() {
			return member
		}
	}
	return nil
}

// sameColumns reports whether two rows have the same fields, laid out in the same way.
func (w *Writer) sameColumns(a, b *Node, named bool) bool {
	if a.Kind != Object || b.Kind != Object || len(a.Members) != len(b.Members) {
		return false
	}
	for i := range a.Members {
		x, y := &a.Members[i], &b.Members[i]
		switch {
		case x.Name != y.Name:
			return false
		case x.Kind == Scalar && y.Kind == Scalar:
		case w.isPlain(x) || w.isPlain(y):
			if !w.isPlain(x) || !w.isPlain(y) || !w.sameColumns(x, y, named) {
				return false
			}
		case w.allInColumns(named):
			if i == 0 && (x.Kind == Scalar) != (y.Kind == Scalar) {
				return false
			}
		case x.IsCell() != y.IsCell():
			return false
		}
	}
	return true
}

func (w *Writer) header(row *Node, nameColumn string, depth int) {
	w.Indent(depth)
	start := len(w.Buf)
	if row.Name != "" && !w.format1 {
		w.Byte(' ')
		w.Text(nameColumn)
	}
	w.columnNames(row, w.allInColumns(row.Name != ""))
	w.Buf[start] = '[' // in place of the space before the first name
	w.Text("]\n")
}

func (w *Writer) columnNames(row *Node, whole bool) {
	for i := range row.Members {
		if member := &row.Members[i]; w.isPlain(member) {
			w.path = append(w.path, member.Name)
			w.columnNames(member, whole)
			w.path = w.path[:len(w.path)-1]
		} else if whole || member.IsCell() {
			w.Byte(' ')
			w.Path(w.path, member.Name)
		}
	}
}

func (w *Writer) tableRow(row *Node, depth int) {
	start := len(w.Buf)
	w.Text(row.Name)
	done := w.columnValues(row, w.allInColumns(row.Name != ""), start)
	w.Byte('\n')
	if !done {
		w.rows(row.Members, KeyColumn, depth+1, (*Writer).isInColumns)
	}
}

// columnValues goes on with a line that began at start. It reports whether the columns hold the whole row.
func (w *Writer) columnValues(row *Node, whole bool, start int) (done bool) {
	done = true
	for i := range row.Members {
		switch member := &row.Members[i]; {
		case member.Kind == Object && w.isPlain(member):
			w.columnValues(member, whole, start)
		case whole || member.IsCell():
			if len(w.Buf) > start {
				w.Byte(' ')
			}
			w.Value(member)
		default:
			done = false
		}
	}
	return done
}
