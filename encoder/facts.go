package encoder

import (
	"github.com/kernelframe/kernelframe/guards"
	"github.com/kernelframe/kernelframe/internal/notation"
)

// facts looks up the anchors that one frame restates. It reads each collection of rows once, however
// many anchors lead into it.
type facts struct {
	root *notation.Node
	// asked has each name in the anchors, by its spelling as a name and as a value.
	asked   map[string]string
	surveys map[*notation.Node]survey
}

// survey has the names asked for that a collection knows of: with their row, or with nil if the name
// is only some row's other id.
type survey map[string]*notation.Node

func newFacts(root *notation.Node, panes []guards.Pane) facts {
	f := facts{root, map[string]string{}, map[*notation.Node]survey{}}
	for _, pane := range panes {
		for _, anchor := range pane.Restates {
			for _, name := range anchor {
				f.asked[name], f.asked[notation.ValueOfName(name)] = name, name
			}
		}
	}
	return f
}

// at returns the fact at an anchor. If there is none, it is Absent where that is certain.
func (f *facts) at(anchor notation.Anchor) notation.Node {
	var parent *notation.Node
	node := f.root
	for depth, name := range anchor {
		member, doubtful := f.member(node, name)
		switch isID := depth > 1 && isIDOf(parent, anchor[depth:]); {
		case member != nil && (depth+2 != len(anchor) || !isID):
			parent, node = node, member
		case isID:
			return notation.Node{Text: notation.ValueOfName(node.Name)}
		case doubtful:
			return notation.Node{Text: notation.Unknown}
		default:
			return notation.Node{Text: notation.Absent}
		}
	}
	return *node
}

// isIDOf reports whether a path, from one of these rows, leads to the id that became its name.
func isIDOf(rows *notation.Node, path notation.Anchor) bool {
	if rows.Kind == notation.Rows {
		return path.String() == rows.Text
	}
	return len(path) == 1 && path[0] == "id" && rows.HoldsRows()
}

// member returns the named member. If there is none, doubtful says that n might still hold the thing
// meant: n is unknown, or its rows are not named by the field that the caller had in mind.
func (f *facts) member(n *notation.Node, name string) (member *notation.Node, doubtful bool) {
	switch n.Kind {
	case notation.Scalar:
		return nil, n.Text == notation.Unknown || n.Text == "null"
	case notation.List:
		return nil, n.HoldsRows()
	case notation.Rows:
		member, doubtful = f.survey(n)[name]
		return member, doubtful
	}
	return n.Member(name), false
}

func (f *facts) survey(rows *notation.Node) survey {
	if f.surveys[rows] != nil {
		return f.surveys[rows]
	}
	found := survey{}
	for field := range notation.LikelyIDs(&rows.Members[0]) {
		for i := 0; i < len(rows.Members) && field.In(&rows.Members[i]) != nil; i++ {
			if name, asked := f.asked[field.In(&rows.Members[i]).Text]; asked {
				found[name] = nil
			}
		}
	}
	for i := range rows.Members {
		if row := &rows.Members[i]; f.asked[row.Name] != "" {
			found[row.Name] = row
		}
	}
	f.surveys[rows] = found
	return found
}
