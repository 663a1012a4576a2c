package prompt

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Edit is one change to a JSON value. A step of its path is an index where it goes into a list, and otherwise a key.
type Edit struct {
	Operation Operation
	Path      []string
	Value     jsontext.Value
	Purpose   Purpose
}

// Operation is what an edit does. The values are those of the API.
type Operation int32

// The operations.
const (
	Set    Operation = iota + 1 // a key, making any objects that are missing on the way
	Insert                      // into a list, before the index
	Remove                      // a key or a list's member
	Wrap                        // a string becomes a list of one object: the value, with the string as its "text"
	Extend                      // a string gets the value at its end
)

// Purpose is what an edit is for. The values are those of the API.
type Purpose int32

// The purposes.
const (
	ForFrame Purpose = iota + 1
	ForLegend
	ForMarker
	ForLeavingOut
	ForSetting
)

func encode(value any) jsontext.Value {
	if value == nil {
		return nil
	}
	text, err := json.Marshal(value, lenient, json.Deterministic(true))
	if err != nil {
		panic(err) // the values are our own, or were decoded from JSON
	}
	return text
}

// Apply makes the turn's edits to the request that it was prepared from. It returns the request to send, and the
// list of messages to keep. Whatever it does not edit stays byte for byte.
func (t *Turn) Apply(request []byte) (send, keep []byte, err error) {
	root := &node{text: bytes.TrimSpace(bytes.TrimPrefix(request, byteOrderMark))}
	history, err := root.child(t.provider.History(), false)
	if err != nil {
		return nil, nil, err
	}
	if err := history.apply(t.Keep); err != nil {
		return nil, nil, err
	}
	keep = history.appendTo(make([]byte, 0, len(request)+len(t.Frame.Text)*5/4))
	if err := history.open(); err != nil {
		return nil, nil, err
	}
	for _, at := range t.LeaveOut {
		history.members[at] = nil
	}
	history.members = slices.DeleteFunc(history.members, func(n *node) bool { return n == nil })
	if err := root.apply(t.Send); err != nil {
		return nil, nil, err
	}
	return root.appendTo(make([]byte, 0, len(request)+len(t.Frame.Text)*5/4+2*len(legend))), keep, nil
}

// node is a JSON value, which is split into its members only when an edit goes into it.
type node struct {
	name    string
	text    []byte
	members []*node // not nil once it is split
}

func (n *node) open() error {
	if n.members != nil {
		return nil
	} else if len(n.text) == 0 || n.text[0] != '{' && n.text[0] != '[' {
		return refuse("an edit goes into %q, which is neither an object nor a list", n.name)
	}
	members, err := membersOf(n.text)
	n.members = make([]*node, len(members))
	for i, m := range members {
		n.members[i] = &node{name: m.name, text: m.value}
	}
	return err
}

// index finds a step among the members. It is their count where the step is a new key, or the end of a list.
func (n *node) index(step string) (int, error) {
	if err := n.open(); err != nil {
		return 0, err
	}
	if n.text[0] == '[' {
		if at, err := strconv.Atoi(step); err == nil && at >= 0 && at <= len(n.members) {
			return at, nil
		}
		return 0, refuse("an edit wants member %s of %q, which has %d", step, n.name, len(n.members))
	}
	for at, m := range slices.Backward(n.members) {
		if m.name == step {
			return at, nil
		}
	}
	return len(n.members), nil
}

func (n *node) child(step string, create bool) (*node, error) {
	at, err := n.index(step)
	switch {
	case err != nil:
		return nil, err
	case at == len(n.members) && !create:
		return nil, refuse("the request has no %q", step)
	case at == len(n.members):
		n.members = append(n.members, &node{name: step, text: []byte("{}")})
	case create && string(n.members[at].text) == "null":
		n.members[at].text = []byte("{}")
	}
	return n.members[at], nil
}

func (n *node) apply(edits []Edit) error {
	for _, edit := range edits {
		if err := n.applyAt(edit.Path, edit); err != nil {
			return err
		}
	}
	return nil
}

func (n *node) applyAt(path []string, edit Edit) error {
	if len(path) == 1 && (edit.Operation == Insert || edit.Operation == Remove) {
		at, err := n.index(path[0])
		if err == nil && edit.Operation == Insert {
			n.members = slices.Insert(n.members, at, &node{text: edit.Value})
		} else if err == nil {
			n.members = slices.Delete(n.members, at, min(at+1, len(n.members)))
		}
		return err
	}
	if len(path) > 0 {
		inner, err := n.child(path[0], edit.Operation == Set)
		if err != nil {
			return err
		}
		return inner.applyAt(path[1:], edit)
	}
	switch {
	case edit.Operation == Set:
		n.text, n.members = edit.Value, nil
	case n.text[0] != '"':
		return refuse("an edit wants %q to be a string", n.name)
	case edit.Operation == Extend:
		n.text = slices.Concat(n.text[:len(n.text)-1], edit.Value[1:])
	case len(edit.Value) == len("{}"):
		n.text = fmt.Appendf(nil, `[{"text":%s}]`, n.text)
	default:
		n.text = fmt.Appendf(nil, `[%s,"text":%s}]`, edit.Value[:len(edit.Value)-1], n.text)
	}
	return nil
}

func (n *node) appendTo(text []byte) []byte {
	if n.members == nil {
		return append(text, n.text...)
	}
	text = append(text, n.text[0])
	for i, m := range n.members {
		if i > 0 {
			text = append(text, ',')
		}
		if n.text[0] == '{' {
			text, _ = jsontext.AppendQuote(text, m.name) // the name was decoded, so it is valid
			text = append(text, ':')
		}
		text = m.appendTo(text)
	}
	return append(text, n.text[len(n.text)-1])
}
