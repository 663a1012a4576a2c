package kernel

import (
	"github.com/kernelframe/kernelframe/internal/notation"
)

// cutIn omits, redacts and rounds within a container, before any row is named. Numbers are rounded to
// so many decimals, if that is not negative. The row's id, if it has one, is not.
func (b *Builder) cutIn(parent *notation.Node, at []progress, decimals int, id notation.Field) {
	m, kept := &b.matcher, parent.Members[:0]
	key, loose, label := m.matched(at, names, nil), m.isLoose(at), ""
	if loose && parent.Kind != notation.List {
		label = labelOfValue(parent)
	}
	for i := range parent.Members {
		node, name, rowID := &parent.Members[i], parent.Members[i].Name, notation.Field{}
		if parent.Kind != notation.List {
			if m.enterNamed(at, name); label != "" && loosely(name) == "value" {
				m.goBy(at, label, true)
			}
			if name == id.Object {
				rowID = notation.Field{Name: id.Name}
			}
		} else if m.enter(at, true); node.Kind == notation.Object {
			rowID, name = b.goByIDs(at, node, key)
		}
		own := ownLabel{}
		if loose && parent.Kind == notation.List {
			if label != "" {
				m.goBy(at, label, true)
			}
			own, label = b.goByOwnLabel(at, node), labelOfNext(node)
		}
		here := m.here()
		b.path = append(b.path, name)
		stays := b.cut(node, here, decimals, id == notation.Field{Name: node.Name} && id.Name != "", rowID, own)
		if !stays && parent == &b.root && len(b.shape.sections) > 0 {
			*node, stays = notation.Node{Name: node.Name, Text: notation.Omitted}, true
		}
		if b.path = b.path[:len(b.path)-1]; stays {
			kept = append(kept, *node)
		}
		m.leave(here)
	}
	// What is left must not read as empty.
	if parent.Members = kept; len(kept) == 0 && parent != &b.root {
		*parent = notation.Node{Name: parent.Name, Text: notation.Omitted}
	}
}

// goByIDs follows the patterns into a row, and returns its id. A row goes by every field that could
// name it, even if the list cannot be named: what is left out must not come back because the rows gained an id.
func (b *Builder) goByIDs(at []progress, row *notation.Node, key *rule) (id notation.Field, name string) {
	goBy := func(field notation.Field) string {
		value := field.In(row)
		if value == nil || value.Kind != notation.Scalar {
			return ""
		}
		name := notation.Name(notation.Unquote(value.Text))
		b.matcher.goBy(at, name, false)
		return name
	}
	if id, _ = ownID(row, b.path); key != nil {
		id = key.key.fieldOf(row)
	}
	if b.matcher.wantsName(at) {
		eachID(row, b.path, func(field notation.Field, _ int) { goBy(field) })
	}
	return id, goBy(id)
}

// cut applies the rules to one node, and reports whether it stays.
func (b *Builder) cut(node *notation.Node, at []progress, decimals int, isID bool, rowID notation.Field, own ownLabel) (stays bool) {
	m := &b.matcher
	omitted, byPlace := m.matched(at, omits, b.matched) != nil, at[:len(at)-own.steps]
	if r := m.matched(at, rounds, b.matched); r != nil {
		decimals = r.decimals
	}
	m.matched(at, names, b.matched)
	b.hid = b.hid || omitted && !isBlank(node)
	redacted, labelled := b.isRedacted(node, byPlace), own.steps > 0 && b.isRedacted(node, at[len(byPlace):])
	if node.IsSingle() {
		redacted = m.isLoose(at) && b.holdsRedactedJSON(node, at) || redacted
	} else if len(at) > 0 || decimals >= 0 {
		b.cutIn(node, at, decimals, rowID) // even if it goes, so that patterns within it count as matched
	}
	switch {
	case redacted:
		b.redact(node)
	case labelled:
		b.redactBesideLabel(node, own.field)
	case node.Kind == notation.Scalar && decimals >= 0 && !isID:
		node.Text = round(node.Text, decimals)
	}
	return !omitted
}

// Hides reports whether a kernel that was built some other way shows anything that the shape omits or redacts.
func (s *Shape) Hides(root *notation.Node) bool {
	if !s.has[omits] && !s.has[redacts] {
		return false
	}
	var b Builder
	b.Start(s, Limits{})
	b.root = withoutRowNames(root)
	b.cutIn(&b.root, b.matcher.start(&s.trie), -1, notation.Field{})
	return b.hid
}

func withoutRowNames(n *notation.Node) notation.Node {
	n = notation.Unnamed(n)
	if n.IsSingle() {
		return *n
	}
	copied := notation.Node{Name: n.Name, Kind: n.Kind, Members: make([]notation.Node, len(n.Members))}
	for i := range n.Members {
		copied.Members[i] = withoutRowNames(&n.Members[i])
	}
	return copied
}

// MayOmit reports whether what an anchor leads to could have been left out of a kernel.
func (s *Shape) MayOmit(node *notation.Node, anchor notation.Anchor) bool {
	var m matcher
	at := m.start(&s.trie)
	for _, name := range anchor {
		if node != nil && (node.Kind == notation.Rows || node.Kind == notation.List) {
			at = m.enterAny(at) // a pattern may know the row by another field
		} else {
			at = m.enterNamed(at, name)
		}
		if m.matched(at, omits, nil) != nil {
			return true
		}
		if node != nil {
			node = node.Member(name)
		}
	}
	return false
}
