package encoder

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/kernelframe/kernelframe/internal/notation"
)

// selector picks out an unnamed row, by the values of one or two of its fields.
type selector struct {
	fields []notation.Field
	values []string
	// moves says that the delta changes one of the fields.
	moves bool
}

func (s *selector) String() string {
	words := "where"
	for i, field := range s.fields {
		words += " " + field.String() + "=" + s.values[i]
	}
	return words
}

// clone shares no memory with any state.
func (s *selector) clone() *selector {
	copied := &selector{}
	for i, field := range s.fields {
		copied.fields = append(copied.fields, notation.Field{Object: strings.Clone(field.Object), Name: strings.Clone(field.Name)})
		copied.values = append(copied.values, strings.Clone(s.values[i]))
	}
	return copied
}

// asMember returns the words for the row in a line that adds, removes or moves rows.
func (s *selector) asMember() string { return "row " + s.String() }

// scalarFields appends so many of a row's fields that have a value to be known by, its own first.
func scalarFields(fields []notation.Field, row *notation.Node, most int) []notation.Field {
	add := func(holder *notation.Node, object string) {
		for i := 0; holder.Kind == notation.Object && i < len(holder.Members) && len(fields) < most; i++ {
			if member := &holder.Members[i]; member.Kind == notation.Scalar && member.Text[0] != '[' && member.Text[0] != '{' && member.Text[0] != '<' {
				fields = append(fields, notation.Field{Object: object, Name: member.Name})
			}
		}
	}
	add(row, "")
	for i := 0; row.Kind == notation.Object && i < len(row.Members); i++ {
		add(&row.Members[i], row.Members[i].Name)
	}
	return fields
}

// picker finds selectors for the rows of one list.
type picker struct {
	rows []notation.Node
	// many says that enough rows need selectors for them to share a table, if they share a field.
	many    bool
	columns []*column
}

// column is what one field, or a pair of them, holds in all the rows.
type column struct {
	fields [2]notation.Field
	hashes []uint64 // of the values, sorted
	cost   int      // of using it, by the length and the kind of its values
	// isKey says that every row has a value of its own, and isLabel that readers know rows by the field.
	isKey, isLabel bool
}

func hashOf(values [2]string) uint64 {
	return notation.HashName(notation.HashName(0, values[0]), values[1])
}

func (c *column) hasOnce(values [2]string) bool {
	at, found := slices.BinarySearch(c.hashes, hashOf(values))
	return found && (at+1 == len(c.hashes) || c.hashes[at+1] != c.hashes[at])
}

// maxColumns bounds the passes over one list.
const maxColumns = 48

// labels are fields that a reader knows a row by.
var labels = []string{"content", "title", "name", "label", "text", "subject", "path", "type", "description"}

// pick returns the selector that is easiest to read, or nil. If the row is changed, now is what it becomes.
func (p *picker) pick(position int, now *notation.Node) *selector {
	row := &p.rows[position]
	var best *column
	least, bestMoves := math.MaxInt, false
	try := func(fields [2]notation.Field) {
		column := p.column(fields)
		if column == nil || column.cost >= least {
			return
		}
		values := valuesOf(row, fields)
		if !column.isKey && !column.hasOnce(values) {
			return
		}
		cost, moves := column.cost, now != nil && valuesOf(now, fields) != values
		if moves {
			cost *= 50
		}
		if cost < least {
			best, least, bestMoves = column, cost, moves
		}
	}
	fields := scalarFields(make([]notation.Field, 0, 16), row, 16)
	for _, field := range fields {
		try([2]notation.Field{field})
	}
	if best == nil || bestMoves && !p.many {
		for i, second := range fields[:min(len(fields), 6)] {
			for _, first := range fields[:i] {
				try([2]notation.Field{first, second})
			}
		}
	}
	if best == nil {
		return nil
	}
	values, count := valuesOf(row, best.fields), 1
	if best.fields[1].Name != "" {
		count = 2
	}
	return &selector{fields: best.fields[:count], values: values[:count], moves: bestMoves}
}

// isSameRow reports whether a reader would take now for that row, changed, and not for another row in
// its place. It would if the row keeps a key. If not, it must keep its name, and either something that
// picks it out, or the company of many rows that change too, as when they are numbered anew.
func (p *picker) isSameRow(position int, now *notation.Node) bool {
	const digits = `0123456789.-"`
	row, renamed := &p.rows[position], false
	for _, field := range scalarFields(make([]notation.Field, 0, 16), row, 16) {
		fields := [2]notation.Field{field}
		column := p.column(fields)
		if column == nil || !column.isKey && !column.isLabel {
			continue
		}
		switch old, value := valuesOf(row, fields), valuesOf(now, fields); {
		case old == value || len(old[0]) >= longText && notation.CommonStart(old[0], value[0]) >= longText/4:
			if column.isKey {
				return true
			}
		default:
			renamed = renamed || strings.Trim(old[0], digits) != strings.Trim(value[0], digits) || column.isLabel && !p.many
		}
	}
	if renamed || p.many {
		return !renamed
	}
	s := p.pick(position, now)
	return s != nil && !s.moves
}

func valuesOf(row *notation.Node, fields [2]notation.Field) (values [2]string) {
	for i, field := range fields {
		if field.Name == "" {
			break
		}
		if value := field.In(row); value != nil && value.Kind == notation.Scalar {
			values[i] = value.Text
		}
	}
	return values
}

func (p *picker) column(fields [2]notation.Field) *column {
	for _, known := range p.columns {
		if known.fields == fields {
			return known
		}
	}
	if len(p.columns) == maxColumns {
		return nil
	}
	c, bytes, numbers, has := &column{fields: fields, hashes: make([]uint64, 0, len(p.rows))}, 0, 0, 0
	for i := range p.rows {
		if values := valuesOf(&p.rows[i], fields); values[0] != "" {
			c.hashes = append(c.hashes, hashOf(values))
			if bytes, has = bytes+len(values[0])+len(values[1]), has+1; notation.ReadsAsNumber(values[0]) {
				numbers++
			}
		}
	}
	slices.Sort(c.hashes)
	distinct := has == len(p.rows)
	for i := 1; i < has && distinct; i++ {
		distinct = c.hashes[i] != c.hashes[i-1]
	}
	c.cost = 8 + len(fields[0].String()) + len(fields[1].Name) + bytes/has
	if c.isKey, c.isLabel = distinct, slices.Contains(labels, strings.ToLower(cmp.Or(fields[1].Name, fields[0].Name))); !c.isLabel {
		c.cost *= 2
	}
	if numbers == has { // more often a reading than a name
		c.cost *= 3
	}
	if !distinct && p.many {
		c.cost *= 1000
	} else if !distinct {
		c.cost *= 3
	}
	p.columns = append(p.columns, c)
	return c
}
