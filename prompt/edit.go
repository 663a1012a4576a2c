package prompt

import (
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Edit is one change to a JSON value. A step of its path is an index where it goes into a list, and otherwise a key.
// The gateway stores edits as JSON, so that form may not change.
type Edit struct {
	Operation Operation      `json:"op"`
	Path      []string       `json:"path"`
	Value     jsontext.Value `json:"value,omitzero"`
	Purpose   Purpose        `json:"-"`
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
	b, err := ParseBody(t.provider, request)
	if err != nil {
		return nil, nil, err
	} else if err := b.history.apply(t.Keep); err != nil {
		return nil, nil, err
	}
	size := len(request) + len(t.Frame.Text)*5/4
	keep = b.history.appendTo(make([]byte, 0, size))
	send, err = b.Finish(make([]byte, 0, size+2*len(legend)), &Turn{LeaveOut: t.LeaveOut, Send: t.Send})
	return send, keep, err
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
	default:
		part := &node{text: edit.Value}
		part.before = append(part.members(), &node{name: "text", text: n.text})
		n.text = append(part.appendTo([]byte("[")), ']')
	}
	return nil
}
