package kernel

import (
	"fmt"
	"slices"

	"github.com/kernelframe/kernelframe/internal/notation"
)

// nameRowsIn turns each array of objects that has an id field into Rows. It goes from the top down,
// because the anchor of a list depends on the names of the rows around it.
func (b *Builder) nameRowsIn(parent *notation.Node, shape *Shape) error {
	for i := range parent.Members {
		node := &parent.Members[i]
		if node.Kind == notation.Scalar {
			continue
		}
		b.path = append(b.path, node.Name)
		if node.Kind == notation.List {
			if err := b.nameRows(node, shape.keyFor(b.path)); err != nil {
				return err
			}
		}
		if node.Kind != notation.List {
			if err := b.nameRowsIn(node, shape); err != nil {
				return err
			}
		}
		b.path = b.path[:len(b.path)-1]
	}
	return nil
}

func (b *Builder) nameRows(list *notation.Node, declared *rowKey) error {
	if declared != nil {
		field := declared.fieldOf(&list.Members[0])
		row, problem := b.nameRowsBy(list, field)
		if problem == "" {
			return nil
		}
		return &InputError{fmt.Sprintf("%s[%d].%s", b.path, row, field), problem}
	}
	if !list.HoldsRows() {
		return nil
	}
	for field := range notation.LikelyIDs(&list.Members[0]) {
		if _, problem := b.nameRowsBy(list, field); problem == "" {
			break
		}
	}
	return nil
}

// nameRowsBy makes list into Rows, or leaves it alone and says which row stands in the way.
func (b *Builder) nameRowsBy(list *notation.Node, field notation.IDField) (row int, problem string) {
	b.ids = slices.Grow(b.ids[:0], len(list.Members))
	for i := range list.Members {
		id := field.In(&list.Members[i])
		if id == nil || !canName(id) {
			return i, "a row needs a string or a number as its id"
		}
		b.ids = append(b.ids, notation.Node{Name: notation.NameOfValue(id.Text)})
	}
	b.index.Reset(b.ids)
	for i := 0; b.index.HasRepeats; i++ {
		if b.index.Find(&b.ids[i]) != i {
			return i, "duplicate row id " + notation.Shorten(b.ids[i].Name)
		}
	}
	for i := range list.Members {
		holder := field.Holder(&list.Members[i])
		at := holder.Position(field.Name)
		if holder.Members = slices.Delete(holder.Members, at, at+1); len(holder.Members) == 0 {
			*holder = notation.Node{Name: holder.Name, Text: notation.None}
		}
		list.Members[i].Name = b.ids[i].Name
	}
	list.Kind, list.Text = notation.Rows, field.String()
	return 0, ""
}

func canName(id *notation.Node) bool {
	switch id.Text {
	case "true", "false", "null", notation.Unknown, notation.None:
		return false
	}
	return id.Kind == notation.Scalar
}
