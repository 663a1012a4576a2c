package prompt

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"
	"github.com/go-json-experiment/json"
)

// Body is a provider's request as a proxy gets it. It is split once, and whatever is not edited stays byte for byte.
// Only its outline is checked here: Read and Prepare check the rest.
type Body struct {
	provider      Provider
	root, history *node
	given         []*node // the caller's messages
}

// ParseBody shares text's memory. Where a provider takes one message or none in place of a list, it makes the list.
func ParseBody(provider Provider, text []byte) (*Body, error) {
	b, err := splitBody(provider, text)
	if err != nil {
		return nil, err
	}
	b.history, _ = b.root.child(provider.History(), true) // one that is missing or null is made as {}
	switch given := b.history.text; {
	case provider == OpenAIResponses && given[0] == '"':
		b.history.text = slices.Concat([]byte(`[{"role":"user","content":`), given, []byte("}]"))
	case provider == OpenAIResponses && string(given) == "{}":
		b.history.text = []byte("[]")
	case given[0] != '[':
		return nil, errNoList(provider)
	}
	return b, nil
}

// splitBody leaves the history nil if the request has none.
func splitBody(provider Provider, text []byte) (*Body, error) {
	text = trim(text)
	b := &Body{provider: provider, root: &node{}}
	if !bytes.HasPrefix(text, []byte("{")) || b.root.split(text, provider.History()) != len(text) {
		return nil, refuse("the request must be one JSON object, with at most %d messages", MaxMessages)
	}
	b.history, _ = b.root.child(provider.History(), false)
	return b, nil
}

func trim(text []byte) []byte { return bytes.TrimSpace(bytes.TrimPrefix(text, []byte("\ufeff"))) }

func errNoList(provider Provider) error {
	return refuse("the request's %q must be a list, where frames can be kept", provider.History())
}

// Take removes a top-level field, and returns each value that it had.
func (b *Body) Take(name string) (values [][]byte) {
	b.root.filter(func(n *node) bool {
		if n.name == name {
			values = append(values, n.text)
		}
		return n.name == name
	})
	return values
}

// EditSystem has edit rewrite each system or developer text that has a word, from about that word on. A text that is
// left blank is taken out, and so is whatever held only that, since providers refuse it. It returns a hash of the results.
func (b *Body) EditSystem(word string, edit func(text string) string) (hash uint64) {
	rarest := []byte(word[max(0, strings.IndexByte(word, '_')):]) // a search is quick if its first letter is rare
	var isEmptied func(n *node) bool
	isEmptied = func(n *node) bool {
		if !bytes.Contains(n.text, rarest) {
			return false
		} else if n.text[0] == '"' {
			from := max(1, bytes.LastIndexByte(n.text[:bytes.Index(n.text, rarest)], ' ')) // no escape has a space in it
			var text string
			if json.Unmarshal(slices.Concat([]byte(`"`), n.text[from:]), &text, lenient) != nil {
				return false
			} else if edited := edit(text); edited != text {
				n.text = slices.Concat(n.text[:from], encode(edited)[1:])
				hash += xxhash.Sum64(n.text)
			}
			return len(bytes.Trim(n.text, `" \nrt`)) == 0 && json.Unmarshal(n.text, &text) == nil && strings.TrimSpace(text) == ""
		} else if n.text[0] == '[' {
			n.filter(func(part *node) bool { return part.text[0] != '[' && isEmptied(part) })
			return !slices.ContainsFunc(n.before, func(part *node) bool { return !bytes.Contains(part.text, []byte(`"`+cachePoint+`"`)) })
		}
		return slices.ContainsFunc(n.members(), func(inner *node) bool {
			isList := inner.text[0] == '[' && (inner.name == "content" || inner.name == "parts")
			return (isList || inner.text[0] == '"' && (inner.name == "content" || inner.name == "text")) && isEmptied(inner)
		})
	}
	b.root.filter(func(n *node) bool {
		return slices.Contains([]string{"system", "instructions", "systemInstruction", "system_instruction"}, n.name) && isEmptied(n)
	})
	b.history.filter(func(n *node) bool { return bytes.Contains(n.text, rarest) && roleIn(n.text) == system && isEmptied(n) })
	return hash
}

// Messages returns the list as it stands.
func (b *Body) Messages() [][]byte {
	members := b.history.members()
	if b.given == nil {
		b.given = slices.Clone(members)
	}
	messages := make([][]byte, len(members))
	for i, m := range members {
		if messages[i] = m.text; m.isOpen {
			messages[i] = m.appendTo(make([]byte, 0, len(m.text)))
		}
	}
	return messages
}

// Moved returns where some of the messages that Messages first returned stand now. The indexes must rise.
func (b *Body) Moved(indexes []int) (moved []int) {
	for at, m := range b.history.members() {
		if len(moved) < len(indexes) && indexes[len(moved)] < len(b.given) && m == b.given[indexes[len(moved)]] {
			moved = append(moved, at)
		}
	}
	return moved
}

// Restore makes an earlier turn's Keep again. The caller may since have moved its markers, or changed a string into a part.
func (b *Body) Restore(keep []Edit) error {
	for _, edit := range keep {
		if len(edit.Path) == 1 {
			if err := b.history.applyAt(edit.Path, edit); err != nil {
				return err
			}
		} else if len(edit.Path) == 3 {
			message, err := b.history.child(edit.Path[0], false)
			if err != nil {
				return err
			}
			content, _ := message.child(edit.Path[1], false)
			if content != nil && content.text[0] == '"' {
				_ = content.applyAt(nil, Edit{Operation: Wrap, Value: encode(textPart(b.provider, ""))}) // it is a string
			}
			if content == nil || content.text[0] != '[' || content.members() == nil {
				return refuse("a message that had a frame now has no %q", edit.Path[1])
			}
			content.before = append(content.before, &node{text: edit.Value})
		}
	}
	return nil
}

// Settings returns the request without its messages.
func (b *Body) Settings() []byte {
	rest := node{text: []byte("{}"), isOpen: true, before: slices.Clone(b.root.members())}
	rest.filter(func(n *node) bool { return n.name == b.provider.History() })
	return rest.appendTo(nil)
}

// Finish makes a turn's edits, and appends the request to send to buffer.
func (b *Body) Finish(buffer []byte, t *Turn) ([]byte, error) {
	edits := slices.Clip(t.Keep)
	for _, at := range slices.Backward(t.LeaveOut) {
		edits = append(edits, Edit{Operation: Remove, Path: []string{strconv.Itoa(at)}})
	}
	if err := cmp.Or(b.history.apply(edits), b.root.apply(t.Send)); err != nil {
		return nil, err
	}
	return b.root.appendTo(buffer), nil
}
