package prompt

import (
	"bytes"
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
	for _, at := range slices.Backward(t.LeaveOut) {
		if err := history.applyAt([]string{strconv.Itoa(at)}, Edit{Operation: Remove}); err != nil {
			return nil, nil, err
		}
	}
	if err := root.apply(t.Send); err != nil {
		return nil, nil, err
	}
	return root.appendTo(make([]byte, 0, len(request)+len(t.Frame.Text)*5/4+2*len(legend))), keep, nil
}

// node is a JSON value, which is split into its members only when an edit goes into it.
type node struct {
	name string
	text []byte
	// The members are those before a cursor, and then in reverse those after it. Edits run along a list, so each
	// costs only its distance from the last.
	before, after []*node
	isOpen        bool
}

func (n *node) open() error {
	if n.isOpen {
		return nil
	} else if len(n.text) == 0 || n.text[0] != '{' && n.text[0] != '[' {
		return refuse("an edit goes into %q, which is neither an object nor a list", n.name)
	}
	if n.split(n.text, "") < 0 {
		n.before, n.isOpen = nil, false
		return refuse("an edit goes into %q, which is not valid JSON or has over %d members", n.name, MaxMessages)
	}
	return nil
}

func (n *node) moveTo(at int) {
	for last := len(n.before) - 1; last >= at; last-- {
		n.before, n.after = n.before[:last], append(n.after, n.before[last])
	}
	for last := len(n.after) - 1; len(n.before) < at; last-- {
		n.before, n.after = append(n.before, n.after[last]), n.after[:last]
	}
}

// seek puts the cursor before a step, or at the end where the step is a new key.
func (n *node) seek(step string) error {
	if err := n.open(); err != nil {
		return err
	}
	count := len(n.before) + len(n.after)
	if n.text[0] == '[' {
		at, err := strconv.Atoi(step)
		if err != nil || at < 0 || at > count {
			return refuse("an edit wants member %s of %q, which has %d", step, n.name, count)
		}
		n.moveTo(at)
	} else if len(n.after) == 0 || n.after[len(n.after)-1].name != step {
		n.moveTo(count)
		for at, m := range slices.Backward(n.before) {
			if m.name == step {
				n.moveTo(at)
				break
			}
		}
	}
	return nil
}

func (n *node) child(step string, create bool) (*node, error) {
	if err := n.seek(step); err != nil {
		return nil, err
	} else if len(n.after) == 0 && !create {
		return nil, refuse("the request has no %q", step)
	} else if len(n.after) == 0 {
		n.after = append(n.after, &node{name: step, text: []byte("{}")})
	}
	found := n.after[len(n.after)-1]
	if create && string(found.text) == "null" {
		found.text = []byte("{}")
	}
	return found, nil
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
		err := n.seek(path[0])
		if err == nil && edit.Operation == Insert {
			n.before = append(n.before, &node{text: edit.Value})
		} else if err == nil {
			n.after = n.after[:max(len(n.after)-1, 0)]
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
		*n = node{name: n.name, text: edit.Value}
	case n.text[0] != '"':
		return refuse("an edit wants %q to be a string", n.name)
	case edit.Operation == Extend:
		n.text = slices.Concat(n.text[:len(n.text)-1], edit.Value[1:])
	case len(edit.Value) == len("{}"):
		n.text = slices.Concat([]byte(`[{"text":`), n.text, []byte("}]"))
	default:
		n.text = slices.Concat([]byte("["), edit.Value[:len(edit.Value)-1], []byte(`,"text":`), n.text, []byte("}]"))
	}
	return nil
}

func (n *node) appendTo(text []byte) []byte {
	if !n.isOpen {
		return append(text, n.text...)
	}
	n.moveTo(len(n.before) + len(n.after))
	text = append(text, n.text[0])
	for i, m := range n.before {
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
