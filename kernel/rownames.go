package kernel

import (
	"fmt"
	"slices"
	"strings"
)

// idFields tells the fields that may name rows, in the order in which they are tried.
var idFields = []func(field string) bool{
	called("id"), called("key"), called("symbol"), called("ticker"), called("name"),
	func(field string) bool {
		field = strings.TrimSuffix(field, `"`)
		return strings.HasSuffix(field, "_id") || strings.HasSuffix(field, "Id") || strings.HasSuffix(field, "ID")
	},
	called("date"), called("timestamp"),
}

func called(name string) func(string) bool {
	return func(field string) bool { return len(field) == len(name) && strings.EqualFold(field, name) }
}

// nameRowsIn turns each array of objects that has an id field into Rows. It goes from the top down,
// because the anchor of a list depends on the names of the rows around it.
func (b *Builder) nameRowsIn(parent *Node, shape *Shape) error {
	for i := range parent.Members {
		node := &parent.Members[i]
		if node.Kind == Scalar {
			continue
		}
		b.path = append(b.path, node.Name)
		if node.Kind == List {
			if err := b.nameRows(node, shape.keyFor(b.path)); err != nil {
				return err
			}
		}
		if node.Kind != List {
			if err := b.nameRowsIn(node, shape); err != nil {
				return err
			}
		}
		b.path = b.path[:len(b.path)-1]
	}
	return nil
}

func (b *Builder) nameRows(list *Node, declaredKey string) error {
	if declaredKey != "" {
		row, problem := b.nameRowsBy(list, declaredKey)
		if problem == "" {
			return nil
		}
		return &InputError{fmt.Sprintf("%s[%d].%s", b.path, row, declaredKey), problem}
	}
	fields := list.Members[0].Members
	for _, isID := range idFields {
		for i := range fields {
			if !isID(fields[i].Name) {
				continue
			}
			if _, problem := b.nameRowsBy(list, fields[i].Name); problem == "" {
				return nil
			}
		}
	}
	return nil
}

// nameRowsBy makes list into Rows, or leaves it alone and says which row stands in the way.
func (b *Builder) nameRowsBy(list *Node, field string) (row int, problem string) {
	b.ids = slices.Grow(b.ids[:0], len(list.Members))
	for i := range list.Members {
		id := list.Members[i].Member(field)
		if id == nil || !canName(id) {
			return i, "a row needs a string or a number as its id"
		}
		b.ids = append(b.ids, Node{Name: nameOfValue(id.Text)})
	}
	b.index.Reset(b.ids)
	for i := 0; b.index.HasRepeats; i++ {
		if b.index.Find(&b.ids[i]) != i {
			return i, "duplicate row id " + Shorten(b.ids[i].Name)
		}
	}
	for i := range list.Members {
		row := &list.Members[i]
		at := row.Position(field)
		row.Name, row.Members = b.ids[i].Name, slices.Delete(row.Members, at, at+1)
		if len(row.Members) == 0 {
			*row = Node{Name: row.Name, Text: None}
		}
	}
	list.Kind, list.Text = Rows, field
	return 0, ""
}

func canName(id *Node) bool {
	switch id.Text {
	case "true", "false", "null", Unknown, None:
		return false
	}
	return id.Kind == Scalar
}

func nameOfValue(text string) string {
	if text[0] == '"' {
		return text // whatever needs quotes as a value needs them as a name
	}
	return Name(text)
}

func valueOfName(name string) string { return String(Unquote(name)) }
