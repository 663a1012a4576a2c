package notation

import (
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kernelframe/kernelframe/internal/buffers"
)

// Field is where a row keeps a value: among its own members, or in one of its objects.
type Field struct{ Object, Name string }

// ParseField reads a field as String writes it.
func ParseField(written string) Field {
	if end := QuotedLen(written); strings.HasPrefix(written, `"`) && end < len(written) {
		return Field{written[:end], written[end+1:]}
	} else if object, name, nested := strings.Cut(written, "."); nested && written[0] != '"' {
		return Field{object, name}
	}
	return Field{Name: written}
}

func (f Field) String() string {
	if f.Object == "" {
		return f.Name
	}
	return f.Object + "." + f.Name
}

// In returns the field of a row, or nil.
func (f Field) In(row *Node) *Node {
	if row.Kind == Object && f.Object != "" {
		row = row.Member(f.Object)
	}
	if row == nil || row.Kind != Object {
		return nil
	}
	return row.Member(f.Name)
}

// Namer turns lists into Rows. The zero Namer is ready to use.
type Namer struct {
	index Index
	names []string // of the rows that were last checked
}

// Check reports whether a field can name the rows of a list. If not, it says which row stands in the
// way.
func (n *Namer) Check(list *Node, field Field) (row int, problem string) {
	rows := list.Members
	n.names = n.names[:0]
	defer func() {
		for i := range n.names {
			rows[i].Name = ""
		}
	}()
	for i := range rows {
		id := field.In(&rows[i])
		if id == nil || !canName(id) {
			return i, "a row needs a string or a number as its id"
		}
		rows[i].Name = Name(Unquote(id.Text))
		n.names = buffers.Push(n.names, rows[i].Name)
	}
	n.index.Reset(rows)
	for i := 0; n.index.HasRepeats; i++ {
		if n.index.Find(&rows[i]) != i {
			return i, "duplicate row id " + Shorten(rows[i].Name)
		}
	}
	return 0, ""
}

// Take takes the field out of each row of the list that Check has just passed, to be that row's name.
func (n *Namer) Take(list *Node, field Field) {
	for i, id := range n.names {
		row, name := &list.Members[i], field.Name
		row.Name, row.hash = id, 0
		if field.Object != "" {
			// An object that held only the id goes with it: left behind, it would read as empty.
			if holder := row.Member(field.Object); len(holder.Members) > 1 {
				row = holder
			} else {
				name = field.Object
			}
		}
		at := row.Position(name)
		row.Members, row.hash = slices.Delete(row.Members, at, at+1), 0
	}
	list.Kind, list.Text, list.hash = Rows, field.String(), 0
}

func canName(id *Node) bool {
	switch id.Text {
	case "true", "false", "null", Unknown, None, EmptyList, EmptyObject, Redacted, Omitted:
		return false
	}
	return id.Kind == Scalar
}

// ValueOfName returns the id that a row got its name from. One that spells a number is taken for one.
func ValueOfName(name string) string {
	id := Unquote(name)
	if ReadsAsNumber(id) && jsontext.Value(id).IsValid() {
		return id
	}
	return String(id)
}

// Unnamed returns Rows as a List, with each name back in its field. It leaves n as it is.
func Unnamed(n *Node) *Node {
	if n.Kind != Rows {
		return n
	}
	field, list := ParseField(n.Text), &Node{Name: n.Name, Kind: List, Members: make([]Node, len(n.Members))}
	for i := range n.Members {
		row, id := &n.Members[i], Node{Name: field.Name, Text: ValueOfName(n.Members[i].Name)}
		if field.Object != "" {
			id = with(cmp.Or(row.Member(field.Object), &Node{}), id)
			id.Name = field.Object
		}
		list.Members[i] = with(row, id)
	}
	return list
}

// with returns a nameless copy of an object that has the given member.
func with(object *Node, member Node) Node {
	members := append(make([]Node, 0, len(object.Members)+1), object.Members...)
	at, found := slices.BinarySearchFunc(members, member.Name, func(n Node, name string) int { return CompareNames(n.Name, name) })
	if found {
		members[at] = member
	} else {
		members = slices.Insert(members, at, member)
	}
	return Node{Kind: Object, Members: members}
}
