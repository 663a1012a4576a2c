package prompt

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"
	"github.com/go-json-experiment/json"
)

// Body is a provider's request as a proxy gets it. It is split once, and whatever is not edited stays byte for byte.
// Only its outline is checked here: Read and Prepare check the rest.
type Body struct {
	provider          Provider
	root, history     *node
	given             []*node // the caller's messages
	aside, afterAside *node   // a message that EditSystem took out, and the one that followed it
}

// ParseBody shares text's memory. Where a provider takes one message or none in place of a list, it makes the list.
func ParseBody(provider Provider, text []byte) (*Body, error) {
	b, err := splitBody(provider, text)
	if err != nil {
		return nil, err
	}
	if b.history, err = b.root.child(provider.History(), provider == OpenAIResponses); err != nil {
		return nil, err
	}
	switch given := b.history.text; {
	case provider == OpenAIResponses && given[0] == '"':
		b.history.text = slices.Concat([]byte(`[{"role":"user","content":`), given, []byte("}]"))
	case provider == OpenAIResponses && string(given) == "{}": // as child has just made it
		b.history.text = []byte("[]")
	case provider == Gemini && given[0] == '{':
		b.history.text = slices.Concat([]byte("["), given, []byte("]"))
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
		return nil, refuse("the request must be a JSON object, with at most %d messages", MaxMessages)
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

// systemFields are where the APIs have a system prompt that is not a message.
var systemFields = []string{"system", "instructions", "systemInstruction", "system_instruction"}

// EditSystem has edit rewrite each system or developer text that has a word, from about that word on. A text that is
// left blank is taken out, and so is whatever held only that, since providers refuse it. It returns a hash of the results.
//
// An edited message in mid-conversation is set aside until Finish, since the next request may have it elsewhere.
func (b *Body) EditSystem(word string, edit func(text string) string) (hash uint64) {
	e := editor{edit: edit, rarest: []byte(word[max(0, strings.IndexByte(word, '_')):])}
	b.root.filter(func(n *node) bool { return slices.Contains(systemFields, n.name) && e.empties(n) })
	var edited *node
	b.history.filter(func(n *node) bool {
		before := e.hash
		isEmptied := bytes.Contains(n.text, e.rarest) && roleIn(n.text) == system && e.empties(n)
		if !isEmptied && e.hash != before && !bytes.Contains(n.text, []byte(cacheControl)) { // markers must be counted
			edited = n
		}
		return isEmptied
	})
	messages := b.history.members()
	if at := slices.Index(messages, edited); at > 0 && roleIn(messages[at-1].text) != system {
		if b.aside = edited; at+1 < len(messages) {
			b.afterAside = messages[at+1]
		}
		b.history.before = slices.Delete(messages, at, at+1)
	}
	return e.hash
}

// editor is the work of EditSystem.
type editor struct {
	edit   func(text string) string
	rarest []byte // the end of the word. A search is quick if its first letter is rare
	hash   uint64
}

// empties edits the texts in a value, and reports whether that leaves it blank.
func (e *editor) empties(n *node) bool {
	at := bytes.Index(n.text, e.rarest)
	switch {
	case at < 0:
		return false
	case n.text[0] == '"':
		from := max(1, bytes.LastIndexByte(n.text[:at], ' ')) // no escape has a space in it
		var text string
		if json.Unmarshal(slices.Concat([]byte(`"`), n.text[from:]), &text, lenient) != nil {
			return false
		} else if edited := e.edit(text); edited != text {
			n.text = slices.Concat(n.text[:from], encode(edited)[1:])
			e.hash += xxhash.Sum64(n.text)
		}
		return len(bytes.Trim(n.text, `" \nrt`)) == 0 && json.Unmarshal(n.text, &text) == nil && strings.TrimSpace(text) == ""
	case n.text[0] == '[':
		followsText := false // as Bedrock's marker must
		n.filter(func(part *node) bool {
			isPoint := bytes.Contains(part.text, []byte(`"`+cachePoint+`"`))
			if isPoint && !followsText || part.text[0] != '[' && e.empties(part) {
				return true
			}
			followsText = !isPoint
			return false
		})
		return len(n.before) == 0
	}
	return slices.ContainsFunc(n.members(), func(inner *node) bool {
		if inner.name == "parts" && inner.text[0] == '{' { // Gemini takes one part in place of a list
			inner.text = slices.Concat([]byte("["), inner.text, []byte("]"))
		}
		isList := inner.text[0] == '[' && (inner.name == "content" || inner.name == "parts")
		return (isList || inner.text[0] == '"' && (inner.name == "content" || inner.name == "text")) && e.empties(inner)
	})
}

// Holds reports whether some JSON has a field, or a system prompt that matches, wherever a batch or the like nests them.
func Holds(text []byte, field string, inSystem *regexp.Regexp) bool {
	const deepest = 8 // as in a batch of Gemini's
	var holds func(n *node, depth int) bool
	holds = func(n *node, depth int) bool {
		matches := inSystem.Match(n.text)
		if n.name == field || matches && (slices.Contains(systemFields, n.name) || roleIn(n.text) == system) {
			return true
		}
		return depth < deepest && (matches || bytes.Contains(n.text, encode(field))) &&
			slices.ContainsFunc(n.members(), func(inner *node) bool { return holds(inner, depth+1) })
	}
	return holds(&node{text: trim(text)}, 0)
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
		switch len(edit.Path) {
		case 2: // it made a string into parts
			continue
		case 3: // it joined a frame to them
			_ = b.history.applyAt(edit.Path[:2], Edit{Operation: Wrap, Value: encode(textPart(b.provider, ""))}) // unless they are parts
			edit.Path = []string{edit.Path[0], edit.Path[1], atEnd}
		}
		if err := b.history.applyAt(edit.Path, edit); err != nil {
			return err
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
	if at := slices.Index(b.history.members(), b.afterAside); at >= 0 {
		b.history.before = slices.Insert(b.history.before, at, b.aside)
	} else if b.aside != nil {
		b.history.before = append(b.history.before, b.aside)
	}
	return b.root.appendTo(buffer), nil
}
