package kernel

// Finder returns a member of parent, which stands at the given depth, or nil.
type Finder func(parent *Node, name string, depth int) *Node

// Resolve returns the fact at an anchor. If the kernel has no such node, the fact is Absent where that
// is certain, and otherwise Unknown.
func Resolve(root *Node, anchor Anchor, find Finder) Node {
	var parent *Node
	node := root
	for depth, name := range anchor {
		member := find(node, name, depth)
		switch {
		case member != nil && (depth+2 != len(anchor) || !isIDOf(parent, anchor[depth:])):
			parent, node = node, member
		case depth > 1 && isIDOf(parent, anchor[depth:]):
			return Node{Text: valueOfName(node.Name)}
		case mayConceal(node, name):
			return Node{Text: Unknown}
		default:
			return Node{Text: Absent}
		}
	}
	return *node
}

// isIDOf reports whether a path, from one of these rows, leads to the id that became its name.
func isIDOf(rows *Node, path Anchor) bool {
	if rows == nil || len(path) > 2 {
		return false
	}
	if rows.Kind == Rows {
		return path.String() == rows.Text
	}
	return len(path) == 1 && path[0] == "id" && rows.HoldsRows()
}

// mayConceal reports whether n, which has no member of that name, could still hold the thing meant:
// it is unknown or null, its rows have no names, or they are named by another field than the caller
// took them to be.
func mayConceal(n *Node, name string) bool {
	switch n.Kind {
	case Scalar:
		return n.Text == Unknown || n.Text == "null"
	case List:
		return n.HoldsRows()
	case Rows:
		value := valueOfName(name)
		for field := range likelyIDs(&n.Members[0]) {
			for i := range n.Members {
				id := field.in(&n.Members[i])
				if id == nil {
					break
				}
				if id.Text == value {
					return true
				}
			}
		}
	}
	return false
}
