package encoder

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/kernelframe/kernelframe/internal/notation"
)

// facts looks up the anchors that one frame restates. It reads each collection once, however many
// anchors lead into it.
type facts struct {
	root    *notation.Node
	mayOmit func(notation.Anchor) bool
	// asked has each name in the anchors, by every way in which a name or a value may spell it.
	asked   map[string]string
	surveys map[*notation.Node]survey
}

// survey has the names asked for that a collection knows of: with their member, or with nil if the
// name only stands somewhere in a member, and so may be what the caller meant.
type survey map[string]*notation.Node

var (
	present = &notation.Node{Text: notation.Present}
	absent  = &notation.Node{Text: notation.Absent}
	unknown = &notation.Node{Text: notation.Unknown}
)

func newFacts(wake *Wake) facts {
	f := facts{wake.Kernel, wake.MayOmit, map[string]string{}, map[*notation.Node]survey{}}
	for _, pane := range wake.Panes {
		for _, anchor := range pane.Restates {
			for _, name := range anchor {
				f.asked[name], f.asked[notation.ValueOfName(name)], f.asked[notation.String(notation.Unquote(name))] = name, name, name
			}
		}
	}
	return f
}

// at returns the fact at an anchor. If there is none, it is absent only where that is certain.
func (f *facts) at(anchor notation.Anchor) *notation.Node {
	var parent *notation.Node
	node := f.root
	for depth, name := range anchor {
		member, doubtful := f.member(node, name)
		if depth > 1 {
			if fact := idFact(parent, node, anchor[depth:]); fact != nil {
				return fact
			}
		}
		switch {
		case member != nil:
			parent, node = node, member
		case doubtful || depth == 0 || f.mayOmit != nil && f.mayOmit(anchor): // a missing section is unknown
			return unknown
		default:
			return absent
		}
	}
	return node
}

// idFact answers a path, from one of these rows, that leads to the id which became the row's name.
func idFact(rows, row *notation.Node, path notation.Anchor) *notation.Node {
	field := notation.Field{Name: "id"}
	if rows.Kind == notation.Rows {
		field = notation.ParseField(rows.Text)
	}
	switch {
	case len(path) == 1 && path[0] == field.Object && row.Member(field.Object) == nil:
		return present
	case path[0] != cmp.Or(field.Object, field.Name) || field.In(row) != nil || !rows.HoldsRows():
		return nil
	case path.String() == field.String():
		return &notation.Node{Text: notation.ValueOfName(row.Name)}
	case field.Object == "" || len(path) > 1 && path[1] == field.Name:
		return unknown // it goes on beneath the id
	}
	return nil
}

// member returns the named member. If there is none, doubtful says that n might still hold the thing meant.
func (f *facts) member(n *notation.Node, name string) (member *notation.Node, doubtful bool) {
	switch n.Kind {
	case notation.Scalar:
		return nil, n.Text != notation.None && n.Text != notation.EmptyList && n.Text != notation.EmptyObject
	case notation.Lines:
		return nil, true
	case notation.Object, notation.Sections:
		if member = n.Member(name); member != nil {
			return member, false
		}
	}
	found := f.survey(n)
	member, doubtful = found[name]
	if _, opaque := found[""]; opaque {
		doubtful = true
	}
	// A small number may be meant as a position, unless the members are themselves known by numbers.
	if position, err := strconv.Atoi(name); err == nil && position <= len(n.Members) && (n.Kind == notation.List || n.Kind == notation.Rows) {
		doubtful = doubtful || !notation.ReadsAsNumber(notation.Unquote(cmp.Or(n.Members[0].Name, n.Members[0].Text)))
	}
	return member, doubtful
}

// survey also has the empty name if the collection is a list with members that no name could match.
func (f *facts) survey(collection *notation.Node) survey {
	if f.surveys[collection] != nil {
		return f.surveys[collection]
	}
	found := survey{}
	doubt := func(written string) {
		if name, asked := f.asked[written]; asked && found[name] == nil {
			found[name] = nil
		}
	}
	for i := range collection.Members {
		member := &collection.Members[i]
		if collection.Kind == notation.List {
			if name, asked := f.asked[member.Text]; member.Kind != notation.Scalar || member.Text == notation.Unknown || member.Text == notation.Redacted {
				found[""] = nil
			} else if asked {
				found[name] = present
			}
			continue
		}
		if f.asked[member.Name] == member.Name {
			found[member.Name] = member
		}
		if start, _, dotted := strings.Cut(member.Name, "."); dotted { // BRK.B, asked for without its quotes
			doubt(start[1:])
		}
		for j := 0; member.Kind == notation.Object && j < len(member.Members); j++ {
			field := &member.Members[j]
			doubt(field.Text)
			for k := range field.Members {
				doubt(field.Members[k].Text)
			}
		}
	}
	f.surveys[collection] = found
	return found
}
