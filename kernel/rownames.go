package kernel

import (
	"fmt"
	"slices"

	"github.com/kernelframe/kernelframe/internal/notation"
)

// nameRowsIn turns each array of objects that has an id field into Rows. It goes from the top down,
// because the anchor of a list depends on the names of the rows around it.
func (b *Builder) nameRowsIn(parent *notation.Node, at []progress) error {
	for i := range parent.Members {
		node := &parent.Members[i]
		if len(at) == 0 && (node.Kind == notation.Scalar || node.Kind == notation.Lines) {
			continue
		}
		here := b.matcher.enterNamed(at, node.Name)
		key := b.matcher.matched(here, names, b.matched)
		b.path = append(b.path, node.Name)
		if node.Kind == notation.List {
			if err := b.nameRows(node, key, here); err != nil {
				return err
			}
		}
		if node.Kind != notation.Lines && !node.IsCell() {
			if err := b.nameRowsIn(node, here); err != nil {
				return err
			}
		}
		b.path = b.path[:len(b.path)-1]
		b.matcher.leave(here)
	}
	return nil
}

func (b *Builder) nameRows(list *notation.Node, declared *rule, at []progress) error {
	first, field, named := &list.Members[0], notation.Field{}, declared != nil
	if named {
		field = declared.key.fieldOf(first)
	} else if list.HoldsRows() {
		// If that field fails, no other is tried: it would only happen to be unique.
		field, named = ownID(first, b.path)
	}
	if named {
		row, problem := b.namer.Check(list, field)
		if named = problem == ""; !named && declared != nil && !b.mayBeCut(list, at, declared.key) {
			return &InputError{fmt.Sprintf("%s[%d].%s", b.path, row, field), problem}
		}
	}
	if named {
		b.namer.Take(list, field)
	}
	return nil
}

// mayBeCut reports whether a row of a list may have lost its id to omit or redact. The rows are then
// left unnamed.
func (b *Builder) mayBeCut(rows *notation.Node, list []progress, key rowKey) bool {
	if hasRedacted(rows, 3) {
		return true
	}
	m, held := &b.matcher, len(b.matcher.stack)
	defer func() { m.stack = m.stack[:held] }()
	row := m.enterAny(list)
	holder := m.enterNamed(row, key.nested.Object)
	for _, at := range [][]progress{row, m.enterNamed(row, key.literal.Name), holder, m.enterNamed(holder, key.nested.Name)} {
		if m.matched(at, omits, nil) != nil {
			return true
		}
	}
	return false
}

func hasRedacted(n *notation.Node, depth int) bool {
	return n.Text == notation.Redacted || depth > 0 && slices.ContainsFunc(n.Members, func(member notation.Node) bool { return hasRedacted(&member, depth-1) })
}
