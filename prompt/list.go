package prompt

import (
	"slices"
	"strconv"
)

// list is some messages, and the edits that have made them so. A message is copied before it is changed.
type list struct {
	provider Provider
	reader   *reader
	root     []string // the path of the list in what is edited
	messages []*message
	edits    []Edit
}

func (l *list) edit(op Operation, value any, purpose Purpose, steps ...string) {
	l.edits = append(l.edits, Edit{op, slices.Concat(l.root, steps), encode(value), purpose})
}

func (l *list) own(at int) *message {
	m := *l.messages[at]
	m.parts, m.marks = slices.Clone(m.parts), slices.Clone(m.marks)
	l.messages[at] = &m
	return &m
}

// before returns the message before an index, or one that has nothing.
func (l *list) before(at int) *message {
	if at == 0 {
		return &message{}
	}
	return l.messages[at-1]
}

func (l *list) insert(at int, value any, purpose Purpose) {
	l.edit(Insert, value, purpose, strconv.Itoa(at))
	l.messages = slices.Insert(l.messages, at, l.reader.readMessage(value))
}

// remove takes falling indexes.
func (l *list) remove(indexes []int) {
	for _, at := range indexes {
		l.edit(Remove, nil, ForLeavingOut, strconv.Itoa(at))
		l.messages[at] = nil
	}
	l.messages = slices.DeleteFunc(l.messages, func(m *message) bool { return m == nil })
}

// asParts makes a message's content a list, and returns the message for changing.
func (l *list) asParts(at int, purpose Purpose) *message {
	m := l.own(at)
	if m.isText {
		l.edit(Wrap, textPart(l.provider, ""), purpose, strconv.Itoa(at), m.field)
		m.isText = false
	}
	return m
}

func (l *list) insertPart(at, index int, value object, p part, purpose Purpose) *message {
	m := l.asParts(at, purpose)
	l.edit(Insert, value, purpose, strconv.Itoa(at), m.field, strconv.Itoa(index))
	m.parts = slices.Insert(m.parts, index, p)
	return m
}

// removeParts takes out each part that gone is true for.
func (l *list) removeParts(at int, gone []bool) {
	if !slices.Contains(gone, true) {
		return
	}
	m := l.own(at)
	var left []part
	for index, p := range slices.Backward(m.parts) {
		if gone[index] {
			l.edit(Remove, nil, ForLeavingOut, strconv.Itoa(at), m.field, strconv.Itoa(index))
		} else {
			left = append(left, p)
		}
	}
	slices.Reverse(left)
	m.parts, m.marks = left, slices.DeleteFunc(m.marks, func(k mark) bool { return k.miss == "" && gone[k.part] })
}

// textPart returns a part in the provider's shape. With no text, it is one for Wrap to fill.
func textPart(provider Provider, text string) object {
	value := object{}
	if text != "" {
		value["text"] = text
	}
	if provider == OpenAIResponses {
		value["type"] = "input_text"
	} else if provider != Gemini && provider != Bedrock {
		value["type"] = "text"
	}
	return value
}

func newMessage(provider Provider, role, text string) object {
	switch provider {
	case Gemini:
		return object{"role": role, "parts": []any{textPart(provider, text)}}
	case Bedrock:
		return object{"role": role, "content": []any{textPart(provider, text)}}
	}
	return object{"role": role, "content": text}
}
