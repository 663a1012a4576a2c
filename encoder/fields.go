package encoder

import (
	"slices"

	"github.com/kernelframe/kernelframe/internal/notation"
)

// writeFields writes one line for each moved cell under an anchor. If the changes do not fit that form,
// it says why, and where: at the first change of shape, or else at the first unsafe value.
func writeFields(w *notation.Writer, c *change, anchor notation.Anchor) (reason Reason, detail string) {
	switch {
	case len(c.steps) > 0:
		return StructuralChange, append(anchor, c.steps[0].members[0].Name).String()
	case c.action == keep || c.action == edit:
		if notation.HasControl(c.node.Name) {
			reason, detail = WireUnsafe, anchor.String()
		}
	case changesShape(c):
		return StructuralChange, anchor.String()
	case hasControl(*c.node):
		return WireUnsafe, anchor.String()
	default:
		writeField(w, anchor[:len(anchor)-1], c.node.Name, c.node)
	}
	for i := 0; i < len(c.within) && reason != StructuralChange; i++ {
		inner := &c.within[i]
		if why, where := writeFields(w, inner, append(anchor, inner.node.Name)); reason == NoReason || why == StructuralChange {
			reason, detail = why, where
		}
	}
	return reason, detail
}

// changesShape is false for a list whose members changed, since it has one anchor, unless it has
// gained or lost rows.
func changesShape(c *change) bool {
	if c.held.Kind == notation.List && c.node.Kind == notation.List {
		return len(c.held.Members) != len(c.node.Members) && (c.held.HoldsRows() || c.node.HoldsRows()) || hasNamedRows(*c.node)
	}
	return !c.held.IsSingle() || !c.node.IsSingle()
}

func hasControl(n notation.Node) bool {
	return n.Kind == notation.Lines || notation.HasControl(n.Name) || notation.HasControl(n.Text) || slices.ContainsFunc(n.Members, hasControl)
}

// writeField writes one line of a fields delta.
func writeField(w *notation.Writer, under notation.Anchor, name string, value *notation.Node) {
	w.Text("  ")
	w.Path(under, name)
	w.Byte(' ')
	w.Value(value)
	w.Byte('\n')
}
