package encoder

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kernelframe/kernelframe/internal/notation"
)

// tableRow is a changed row. Rows that moved the same columns share a table.
type tableRow struct {
	change   *change
	position int    // among the changes within its container
	columns  uint64 // a hash of the columns' names
	width    int
	table    int // the position of the table's first row
}

func isRow(c *change) bool {
	return c.action == edit && len(c.steps) == 0 && c.node.Kind == notation.Object && !c.node.IsGrid()
}

// hashSelector hashes a header up to its colon, so that no field to pick by is taken for a column.
func hashSelector(s *selector) (hash uint64) {
	if s == nil {
		return 0
	}
	for _, field := range s.fields {
		hash = notation.HashName(hash, field.String())
	}
	if s.moves {
		hash = notation.HashName(hash, "(old)")
	}
	return notation.HashName(hash, ":")
}

// startsATableRow is false for a selector whose first value would read as the start of another line.
func startsATableRow(s *selector) bool {
	return s == nil || !slices.Contains([]string{"added", "removed", "moved", "changed", "replaced", "where"}, s.values[0])
}

// hashColumns stands in for comparing names. Should two sets of columns ever collide, the composed
// guard refuses the delta.
func hashColumns(hash uint64, c *change) (_ uint64, width int) {
	for i := range c.within {
		inner := &c.within[i]
		switch {
		case inner.action == set:
			hash, width = notation.HashName(hash, inner.node.Name), width+1
		case inner.flat:
			innerHash, innerWidth := hashColumns(notation.HashName(hash+1, inner.node.Name), inner)
			hash, width = notation.HashName(innerHash, ""), width+innerWidth
		}
	}
	return hash, width
}

// findTables returns the rows within c that stand in tables, table by table.
func (w *compactWriter) findTables(c *change, scope scope) (rows []tableRow, tabled []bool) {
	rowsMark, tabledMark := w.rows.mark(), w.tabled.mark()
	for i := range c.within {
		w.tabled.add(false)
		if inner := &c.within[i]; isRow(inner) && (scope == everyChange || !inner.flat) {
			if columns, width := hashColumns(hashSelector(inner.selector), inner); width > 0 && startsATableRow(inner.selector) {
				w.rows.add(tableRow{change: inner, position: i, columns: columns, width: width})
			}
		}
	}
	candidates, tabled := w.rows.since(rowsMark), w.tabled.since(tabledMark)
	slices.SortFunc(candidates, func(a, b tableRow) int {
		return cmp.Or(cmp.Compare(a.columns, b.columns), a.position-b.position)
	})
	rows = candidates[:0]
	for len(candidates) > 0 {
		first, size := candidates[0], 1
		for size < len(candidates) && candidates[size].columns == first.columns {
			size++
		}
		for _, row := range candidates[:size] {
			if worthAHeader := size > 1 && size*first.width >= 4; worthAHeader {
				row.table, tabled[row.position] = first.position, true
				rows = append(rows, row)
			}
		}
		candidates = candidates[size:]
	}
	slices.SortFunc(rows, func(a, b tableRow) int { return cmp.Or(a.table-b.table, a.position-b.position) })
	return rows, tabled
}

func (w *compactWriter) tables(rows []tableRow, collection *change, indent int) {
	sinceHeader := 0
	for _, row := range rows {
		if sinceHeader++; row.position == row.table || sinceHeader == notation.HeaderEvery {
			w.header(row.change, collection, indent)
			sinceHeader = 0
		}
		w.Indent(indent)
		if s := row.change.selector; s != nil {
			w.Text(strings.Join(s.values, " "))
		} else {
			w.Text(row.change.node.Name)
		}
		if whole := w.columnValues(row.change); whole {
			w.Byte('\n')
		} else {
			w.edits(row.change, indent, outsideColumns, false)
		}
	}
}

func (w *compactWriter) header(row, collection *change, indent int) {
	w.Indent(indent)
	w.Byte('[')
	if s := row.selector; s == nil {
		w.Text(notation.NameColumn(collection.node))
	} else {
		w.Text("where")
		for _, field := range s.fields {
			if w.Text(" " + field.String()); s.moves {
				w.Text(" (old)")
			}
		}
		w.Byte(':')
	}
	w.columnNames(row, row.selector)
	w.Text("]\n")
}

func (w *compactWriter) columnNames(c *change, picked *selector) {
	for i := range c.within {
		switch inner := &c.within[i]; {
		case inner.action == set:
			w.Byte(' ')
			w.Path(w.path, inner.node.Name)
			if picked != nil && picked.moves && slices.Contains(picked.fields, notation.Field{Object: w.path.String(), Name: inner.node.Name}) {
				w.Text(" (new)")
			}
		case inner.flat:
			w.path = append(w.path, inner.node.Name)
			w.columnNames(inner, picked)
			w.path = w.path[:len(w.path)-1]
		}
	}
}

// columnValues reports whether the columns hold every change in the row.
func (w *compactWriter) columnValues(c *change) (whole bool) {
	whole = true
	for i := range c.within {
		switch inner := &c.within[i]; {
		case inner.action == set:
			w.Byte(' ')
			w.Value(inner.node)
		case inner.flat:
			w.columnValues(inner)
		default:
			whole = false
		}
	}
	return whole
}
