package guards

import "github.com/kernelframe/kernelframe/internal/notation"

// This file judges restated facts. It shares no code with the encoder's look-up, on purpose.

// isTrue reports whether the copy bears out what a pane says of an anchor. UNKNOWN is never wrong
// for a fact that the copy lacks.
func (r *Reader) isTrue(root *notation.Node, anchor notation.Anchor, said *notation.Node) bool {
	fact, lacking := r.lookUp(root, anchor)
	if fact != nil {
		return notation.Equal(said, fact)
	}
	return said.Text == notation.Unknown || said.Text == notation.Absent && isSurelyWhole(lacking)
}

// lookUp returns the fact at an anchor, or else the node that lacks the next name.
func (r *Reader) lookUp(root *notation.Node, anchor notation.Anchor) (fact, lacking *notation.Node) {
	node := root
	for depth, name := range anchor {
		row := r.find(node, name, depth)
		if row == nil {
			return nil, node
		}
		// A row's id is not among its fields: it is the row's name.
		rest := anchor[depth+1:].String
		if node.Kind == notation.Rows && rest() == node.Text ||
			node.Kind == notation.Object && depth > 0 && rest() == "id" && row.Member("id") == nil && node.HoldsRows() {
			return &notation.Node{Text: notation.ValueOfName(name)}, nil
		}
		node = row
	}
	return node, nil
}

// isSurelyWhole reports whether a name that n lacks is really not there.
func isSurelyWhole(n *notation.Node) bool {
	if n.Kind == notation.Scalar {
		return n.Text != notation.Unknown && n.Text != "null"
	}
	return n.Kind != notation.List || !n.HoldsRows()
}
