package prompt

import (
	"bytes"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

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
	if n.isOpen || len(n.text) > 0 && (n.text[0] == '{' || n.text[0] == '[') && n.split(n.text, "") >= 0 {
		return nil
	}
	n.before, n.isOpen = nil, false
	return refuse("an edit goes into %q, which is not an object or a list of at most %d members", n.name, MaxMessages)
}

func (n *node) moveTo(at int) {
	for last := len(n.before) - 1; last >= at; last-- {
		n.before, n.after = n.before[:last], append(n.after, n.before[last])
	}
	for last := len(n.after) - 1; len(n.before) < at; last-- {
		n.before, n.after = append(n.before, n.after[last]), n.after[:last]
	}
}

// atEnd is a step to the end of a list, as in a JSON Pointer.
const atEnd = "-"

// seek puts the cursor before a step, or at the end where the step is a new key.
func (n *node) seek(step string) error {
	if err := n.open(); err != nil {
		return err
	}
	count := len(n.before) + len(n.after)
	if n.text[0] == '[' && step != atEnd {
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

// split opens the object or list that text starts with, and its member called also. It returns its length, or else -1.
func (n *node) split(text []byte, also string) int {
	n.before, n.isOpen = nil, true
	skipSpace := func(at int) int {
		for at < len(text) && (text[at] == ' ' || text[at] == '\n' || text[at] == '\r' || text[at] == '\t') {
			at++
		}
		return at
	}
	next := func(at int, want byte) bool { return at < len(text) && text[at] == want }
	at, closer := skipSpace(1), text[0]+2
	var spare []node
	for more := !next(at, closer); more; spare = spare[1:] {
		if len(spare) == 0 {
			spare = make([]node, min(3+len(n.before), 128))
		}
		inner, length := &spare[0], lengthOfValue(text[at:])
		if text[0] == '{' {
			name, err := jsontext.AppendUnquote(make([]byte, 0, 64), text[at:at+max(length, 0)])
			if inner.name = string(name); err != nil || !next(skipSpace(at+length), ':') {
				return -1
			}
			if at = skipSpace(skipSpace(at+length) + 1); also != "" && inner.name == also && next(at, '[') {
				length = inner.split(text[at:], "")
			} else {
				length = lengthOfValue(text[at:])
			}
		}
		if length <= 0 || len(n.before) == MaxMessages {
			return -1
		}
		inner.text, n.before, at = text[at:at+length], append(n.before, inner), skipSpace(at+length)
		if more = next(at, ','); more {
			at = skipSpace(at + 1)
		}
	}
	if !next(at, closer) {
		return -1
	}
	n.text = text[:at+1]
	return at + 1
}

// lengthOfValue finds where a JSON value ends, several times as fast as a decoder that checks it.
func lengthOfValue(text []byte) int {
	depth := 0
	for at := 0; at < len(text); at++ {
		switch text[at] {
		case '"':
			for slashes := 1; slashes%2 == 1; {
				further := bytes.IndexByte(text[at+1:], '"')
				if further < 0 {
					return -1
				}
				for at, slashes = at+1+further, 0; text[at-1-slashes] == '\\'; {
					slashes++
				}
			}
		case '{', '[':
			depth++
		case '}', ']':
			if depth--; depth < 0 {
				return at
			}
		case ',', ' ', '\t', '\r', '\n':
			if depth == 0 {
				return at
			}
		default:
			continue
		}
		if depth == 0 {
			return at + 1
		}
	}
	return -1
}

// members returns none for a value that is not a sound object or list.
func (n *node) members() []*node {
	_ = n.open()
	n.moveTo(len(n.before) + len(n.after))
	return n.before
}

// filter takes out each member that isGone is true for.
func (n *node) filter(isGone func(*node) bool) { n.before = slices.DeleteFunc(n.members(), isGone) }

func (n *node) appendTo(text []byte) []byte {
	if !n.isOpen {
		return append(text, n.text...)
	}
	text = append(text, n.text[0])
	for i, m := range n.members() {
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
