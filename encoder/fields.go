package encoder

import (
	"slices"

	"github.com/kernelframe/kernelframe/internal/notation"
)

// writeFields writes one line for each moved cell, or says why the changes do not fit that form.
func writeFields(w *notation.Writer, root *change) (reason Reason, detail string) {
	var room [8]string
	if anchor := findChange(root, room[:0], changesShape); anchor != nil {
		return StructuralChange, anchor.String()
	}
	if anchor := findChange(root, room[:0], isWireUnsafe); anchor != nil {
		return WireUnsafe, anchor.String()
	}
	writeMovedCells(w, root, room[:0])
	return NoReason, ""
}

func writeMovedCells(w *notation.Writer, parent *change, under notation.Anchor) {
	for i := range parent.within {
		if c := &parent.within[i]; c.action == edit {
			writeMovedCells(w, c, append(under, c.node.Name))
		} else {
			writeField(w, under, c.node.Name, c.node)
		}
	}
}

// findChange returns the anchor of the first change of a sort, or of the first member that it adds
// or removes. It returns nil if there is none.
func findChange(c *change, anchor notation.Anchor, sort func(*change) bool) notation.Anchor {
	if sort(c) {
		if len(c.steps) > 0 {
			anchor = append(anchor, c.steps[0].members[0].Name)
		}
		return slices.Clone(anchor)
	}
	for i := range c.within {
		inner := &c.within[i]
		if found := findChange(inner, append(anchor, inner.node.Name), sort); found != nil {
			return found
		}
	}
	return nil
}

// changesShape is false for a list whose members changed, since it has one anchor, unless it has
// gained or lost rows.
func changesShape(c *change) bool {
	switch {
	case c.action == keep || c.action == edit:
		return len(c.steps) > 0
	case c.held.Kind == notation.List && c.node.Kind == notation.List:
		return len(c.held.Members) != len(c.node.Members) && (c.held.HoldsRows() || c.node.HoldsRows()) || hasNamedRows(*c.node)
	}
	return !c.held.IsSingle() || !c.node.IsSingle()
}

func isWireUnsafe(c *change) bool {
	if c.action == keep || c.action == edit {
		return c.action == edit && notation.HasControl(c.node.Name)
	}
	return hasControl(c.node)
}

func hasControl(n *notation.Node) bool {
	for i := range n.Members {
		if hasControl(&n.Members[i]) {
			return true
		}
	}
	return n.Kind == notation.Lines || notation.HasControl(n.Name) || notation.HasControl(n.Text)
}

// writeField writes one line of a fields delta.
func writeField(w *notation.Writer, under notation.Anchor, name string, value *notation.Node) {
	w.Text("  ")
	w.Path(under, name)
	w.Byte(' ')
	w.Value(value)
	w.Byte('\n')
}
