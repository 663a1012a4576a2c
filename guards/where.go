package guards

import (
	"strings"

	"github.com/kernelframe/kernelframe/internal/notation"
)

// moment is when a selector's values were true of its row.
type moment bool

const (
	asBefore moment = false // before this delta: for removals and changes
	asNow    moment = true  // after its changes: for moves and additions
)

// picker finds the unnamed rows of one list by the values of their fields.
type picker struct {
	before  []notation.Node           // the rows as they were, once any has been changed
	when    moment                    // that the indexes are of
	indexes map[string]map[string]int // by fields and then by values: a row's position, or several
	table   []notation.Field          // the fields that the current header picks rows by
}

const several = -1

// joinValue adds one more to the values that pick a row. The first is not copied.
func joinValue(values string, before int, value string) string {
	if before == 0 {
		return value
	}
	return values + " " + value
}

func (r *Reader) atAnEnd() bool {
	return strings.HasPrefix(r.rest(), "first row") || strings.HasPrefix(r.rest(), "last row")
}

// editUnnamedRow applies a header or a line that picks a row and changes it.
func (r *Reader) editUnnamedRow(list *notation.Node, depth, indent, table int) {
	p := &r.level(depth).picker
	if r.skip("[where") {
		for p.table = nil; len(p.table) <= 2 && !r.skip(" (before)") && r.skip(" "); r.skip(" (old)") {
			p.table = append(p.table, r.field())
		}
		r.expect(": ")
		r.columnNames(table, true)
		return
	}
	var row *notation.Node
	if strings.HasPrefix(r.rest(), "where ") || r.atLabel("first row:") || r.atLabel("last row:") {
		row = r.detachRow(list, depth, r.pickRow(list, depth, asBefore))
		r.expect(":")
		r.setFields(row, depth+1)
	} else {
		values := ""
		for i := range p.table {
			if i > 0 {
				r.expect(" ")
			}
			values = joinValue(values, i, r.word(endsValue))
		}
		row = r.detachRow(list, depth, r.findRow(list, depth, asBefore, p.table, values))
		r.setColumns(row, depth+1, r.columns[table:])
	}
	r.edits(row, depth+1, indent+1)
}

// pickRow reads a selector, and returns the position of its row. Only earlier releases wrote the ends.
func (r *Reader) pickRow(list *notation.Node, depth int, when moment) int {
	switch {
	case r.skip("first row"):
		return 0
	case r.skip("last row"):
		return len(list.Members) - 1
	}
	fields, values := r.conditions()
	return r.findRow(list, depth, when, fields, values)
}

func (r *Reader) conditions() (fields []notation.Field, values string) {
	r.expect("where")
	for len(fields) < 2 && !strings.HasPrefix(r.rest(), " to ") && r.skip(" ") {
		fields = append(fields, r.field())
		r.expect("=")
		values = joinValue(values, len(fields)-1, r.word(endsValue))
	}
	return fields, values
}

func (r *Reader) findRow(list *notation.Node, depth int, when moment, fields []notation.Field, values string) int {
	position, found := r.rowsBy(list, depth, when, fields)[values]
	if !found || position == several || len(fields) == 0 {
		r.fail("the values do not pick out one row")
	}
	return position
}

func (r *Reader) rowsBy(list *notation.Node, depth int, when moment, fields []notation.Field) map[string]int {
	p, key := &r.level(depth).picker, ""
	if p.indexes == nil || p.when != when {
		p.indexes, p.when = map[string]map[string]int{}, when
	}
	for _, field := range fields {
		key += field.String() + " "
	}
	if r.spend(0, len(key)/bytesPerStep); p.indexes[key] == nil && r.err == nil {
		p.indexes[key] = r.indexRows(list, depth, fields)
	}
	return p.indexes[key]
}

func (r *Reader) indexRows(list *notation.Node, depth int, fields []notation.Field) map[string]int {
	level, rows := r.level(depth), list.Members
	if level.picker.when == asBefore && level.picker.before != nil {
		rows = level.picker.before
	}
	index := make(map[string]int, len(rows))
	for i := 0; i < len(rows) && r.err == nil; i++ {
		if level.picker.when == asNow && !level.roster.linked(i+1) {
			continue
		}
		values := ""
		for k, field := range fields {
			text := ""
			if value := field.In(&rows[i]); value != nil && value.Kind == notation.Scalar {
				text = value.Text
			}
			values = joinValue(values, k, text)
		}
		r.spend(0, 4+len(values)/bytesPerStep)
		if _, seen := index[values]; seen {
			index[values] = several
		} else {
			index[values] = i
		}
	}
	return index
}

// detachRow returns a row that can be changed without changing what later selectors see.
func (r *Reader) detachRow(list *notation.Node, depth, position int) *notation.Node {
	if r.err != nil || list.Members[position].Kind != notation.Object {
		r.fail("the member picked is not a row")
		return &notation.Node{}
	}
	if p := &r.level(depth).picker; p.before == nil {
		r.spendOn(list.Members)
		p.before = list.Members
		r.renew(list)
	}
	r.level(depth).enter(list, position)
	row := &list.Members[position]
	r.spend(0, row.Touch()+len(row.Members))
	r.renew(row)
	for i := range row.Members {
		if member := &row.Members[i]; member.Kind == notation.Object {
			r.spend(0, len(member.Members))
			member.Edition = 0 // so that it is copied if it is written to
		}
	}
	return row
}
