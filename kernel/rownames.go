package kernel

import (
	"fmt"

	"github.com/kernelframe/kernelframe/internal/notation"
)

// nameRowsIn turns each array of objects that has an id field into Rows. It goes from the top down,
// because the anchor of a list depends on the names of the rows around it.
func (b *Builder) nameRowsIn(parent *notation.Node, at []progress) error {
	for i := range parent.Members {
		node := &parent.Members[i]
		if node.Shared || len(at) == 0 && (node.Kind == notation.Scalar || node.Kind == notation.Lines) {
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
	first, earlier := &list.Members[0], b.earlierLists[&list.Members[0]]
	if first.Name != "" { // a shared row, whose id has to be put back for it to be judged
		first = &notation.Unnamed(&notation.Node{Kind: notation.Rows, Text: earlier.Text, Members: list.Members[:1]}).Members[0]
	}
	holdsRows, field, named := list.HoldsRows(), notation.Field{}, declared != nil
	if named {
		field = declared.key.fieldOf(first)
	} else if holdsRows {
		// If that field fails, no other is tried: it would only happen to be unique.
		field, named = ownID(first, b.path)
	}
	if named {
		row, problem := b.namer.Check(list, field, earlier)
		if named = problem == ""; !named && declared != nil && !b.mayBeCut(at, declared.key) {
			return &InputError{fmt.Sprintf("%s[%d].%s", b.path, row, field), problem}
		}
	}
	// What a list shares with an earlier one was built for that list's form, so the form must be the same.
	if earlier != nil && (holdsRows != earlier.HoldsRows() || named != (earlier.Kind == notation.Rows) || named && field.String() != earlier.Text) {
		return errUnlike
	}
	if named {
		b.namer.Take(list, field)
	}
	return nil
}

// mayBeCut reports whether a row of a list may have lost its id to omit or redact. The rows are then
// left unnamed.
func (b *Builder) mayBeCut(list []progress, key rowKey) bool {
	m := matcher{rules: b.matcher.rules}
	row := m.enter(list, func(*rule, string) bool { return true })
	holder := m.enterNamed(row, key.nested.Object)
	for _, at := range [][]progress{row, m.enterNamed(row, key.literal.Name), holder, m.enterNamed(holder, key.nested.Name)} {
		if m.matched(at, omits, nil) != nil || m.matched(at, redacts, nil) != nil {
			return true
		}
	}
	return false
}
