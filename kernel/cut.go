package kernel

import (
	"slices"

	"github.com/kernelframe/kernelframe/internal/notation"
)

// cutIn omits, redacts and rounds within a container, before any row is named. Numbers are rounded to
// so many decimals, if that is not negative. The row's id, if it has one, is not.
func (b *Builder) cutIn(parent *notation.Node, at []progress, decimals int, id notation.Field) {
	var key *rule
	if parent.Kind == notation.List {
		key = b.matcher.matched(at, names, nil)
	}
	kept := parent.Members[:0]
	for i := range parent.Members {
		node, rowID := &parent.Members[i], notation.Field{}
		if node.Shared {
			kept = append(kept, *node)
			continue
		}
		if parent.Kind == notation.List && node.Kind == notation.Object {
			if rowID, _ = ownID(node, b.path); key != nil {
				rowID = key.key.fieldOf(node)
			}
		} else if node.Name == id.Object {
			rowID = notation.Field{Name: id.Name}
		}
		here, name := b.enterMember(at, parent, node, rowID)
		b.path = append(b.path, name)
		stays := b.cut(node, here, decimals, id == notation.Field{Name: node.Name} && id.Name != "", rowID)
		if !stays && parent == &b.root && len(b.shape.sections) > 0 {
			*node, stays = notation.Node{Name: node.Name, Text: notation.Omitted}, true
		}
		if b.path = b.path[:len(b.path)-1]; stays {
			kept = append(kept, *node)
		}
		b.matcher.leave(here)
	}
	// What is left must not read as empty.
	if parent.Members = kept; len(kept) == 0 && parent != &b.root {
		*parent = notation.Node{Name: parent.Name, Text: notation.Omitted}
	}
}

// enterMember follows the patterns into a member, and returns its name. A row goes by its id even if
// the list cannot be named, and for redaction by any of its values: a secret must not come to light
// because a second row took the same id, or the rows gained another.
func (b *Builder) enterMember(at []progress, parent, node *notation.Node, id notation.Field) (_ []progress, name string) {
	if parent.Kind != notation.List {
		return b.matcher.enterNamed(at, node.Name), node.Name
	}
	if value := id.In(node); value != nil && value.Kind == notation.Scalar {
		name = notation.Name(notation.Unquote(value.Text))
	}
	return b.matcher.enter(at, func(r *rule, wanted string) bool {
		return wanted == name || r.effect == redacts && hasValue(node, notation.Unquote(wanted), 2)
	}), name
}

func hasValue(n *notation.Node, value string, depth int) bool {
	if n.Kind == notation.Scalar {
		return notation.Unquote(n.Text) == value
	}
	return n.Kind == notation.Object && depth > 0 &&
		slices.ContainsFunc(n.Members, func(member notation.Node) bool { return hasValue(&member, value, depth-1) })
}

// cut applies the rules to one node, and reports whether it stays.
func (b *Builder) cut(node *notation.Node, at []progress, decimals int, isID bool, rowID notation.Field) (stays bool) {
	omitted, redacted := b.matcher.matched(at, omits, b.matched) != nil, b.matcher.matched(at, redacts, b.matched) != nil
	if r := b.matcher.matched(at, rounds, b.matched); r != nil {
		decimals = r.decimals
	}
	b.matcher.matched(at, names, b.matched)
	switch {
	case node.Kind == notation.Scalar:
		if decimals >= 0 && !isID {
			node.Text = round(node.Text, decimals)
		}
	case node.Kind != notation.Lines && (len(at) > 0 || decimals >= 0):
		b.cutIn(node, at, decimals, rowID) // even if it goes, so that patterns within it count as matched
	}
	if redacted {
		*node = notation.Node{Name: node.Name, Text: notation.Redacted}
	}
	return !omitted
}
