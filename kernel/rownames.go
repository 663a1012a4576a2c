package kernel

import (
	"fmt"

	"github.com/kernelframe/kernelframe/internal/notation"
)

// nameRowsIn turns each array of objects that has an id field into Rows. It goes from the top down,
// because the anchor of a list depends on the names of the rows around it.
func (b *Builder) nameRowsIn(parent *notation.Node, shape *Shape) error {
	for i := range parent.Members {
		node := &parent.Members[i]
		if node.Kind == notation.Scalar || node.Kind == notation.Lines {
			continue
		}
		b.path = append(b.path, node.Name)
		if node.Kind == notation.List {
			if err := b.nameRows(node, shape.keyFor(b.path)); err != nil {
				return err
			}
		}
		if !node.IsCell() {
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
		if row, problem := b.namer.Name(list, field); problem != "" {
			return &InputError{fmt.Sprintf("%s[%d].%s", b.path, row, field), problem}
		}
	} else if list.HoldsRows() {
		// If that field fails, no other is tried: it would only happen to be unique.
		if field, found := ownID(&list.Members[0], b.path); found {
			b.namer.Name(list, field)
		}
	}
	return nil
}
