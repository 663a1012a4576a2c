package guards

import "github.com/kernelframe/kernelframe/internal/notation"

// This file judges restated facts. It shares no code with the encoder's look-up, on purpose.

// isTrue reports whether the copy bears out what a pane says of an anchor. UNKNOWN is never wrong
// for a fact that the copy lacks.
func (r *Reader) isTrue(root *notation.Node, anchor notation.Anchor, said *notation.Node) bool {
	fact, lacking := r.lookUp(root, anchor)
	switch {
	case fact == nil:
		return said.Text == notation.Unknown || said.Text == notation.Absent && (r.Format1 || lacking != root && isSurelyWhole(lacking))
	case fact.Kind == notation.Object:
		return said.Text == notation.Present && len(fact.Members) == 0
	case r.Format1 && fact.Kind == notation.Scalar: // it quoted fewer ids
		return notation.Unquote(said.Text) == notation.Unquote(fact.Text)
	}
	return shows(said, fact)
}

// shows reports whether a value on one line, where rows have no names, is the fact.
func shows(said, fact *notation.Node) bool {
	fact = notation.Unnamed(fact)
	same := said.Kind == fact.Kind && said.Text == fact.Text && notation.SameNames(said, fact)
	for i := 0; same && i < len(fact.Members); i++ {
		same = shows(&said.Members[i], &fact.Members[i])
	}
	return same
}

// lookUp returns the fact at an anchor, or else the node that lacks the next name.
func (r *Reader) lookUp(root *notation.Node, anchor notation.Anchor) (fact, lacking *notation.Node) {
	node, present := root, &notation.Node{Text: notation.Present}
	for depth, name := range anchor {
		rest := anchor[depth+1:]
		if node.Kind == notation.List && !r.Format1 && r.lists(node, name, depth) {
			if len(rest) > 0 {
				return nil, present
			}
			return present, nil
		}
		position := r.position(node, name, depth)
		if position < 0 {
			return nil, node
		}
		// A row's id is not among its fields: it is the row's name.
		row, id := &node.Members[position], &notation.Node{Text: notation.ValueOfName(name)}
		switch {
		case len(rest) == 0:
		case node.Kind == notation.Rows && len(rest) <= 2 && rest.String() == node.Text:
			return id, nil
		case node.Kind == notation.Rows && row.Member(rest[0]) == nil && rest[0] == notation.ParseField(node.Text).Object && len(rest) == 1:
			return present, nil
		case node.Kind == notation.Object && depth > 0 && len(rest) == 1 && rest[0] == "id" && row.Member("id") == nil && node.HoldsRows():
			return id, nil
		}
		node = row
	}
	return node, nil
}

// lists reports whether a name is a member of a list, as a string or as a number.
func (r *Reader) lists(list *notation.Node, name string, depth int) bool {
	index := r.index(list, depth)
	return index.Find(&notation.Node{Text: notation.ValueOfName(name)}) >= 0 || index.Find(&notation.Node{Text: notation.String(notation.Unquote(name))}) >= 0
}

// isSurelyWhole reports whether a name that n lacks is really not there.
func isSurelyWhole(n *notation.Node) bool {
	switch n.Kind {
	case notation.Scalar:
		return n.Text == notation.None || n.Text == notation.EmptyList || n.Text == notation.EmptyObject
	case notation.List:
		return n.Members[0].Kind == notation.Scalar
	}
	return n.Kind != notation.Lines
}
