package kernel

import (
	"regexp"
	"strings"
	"unicode"

	"github.com/kernelframe/kernelframe/internal/notation"
)

// A secret must not come to light because the state spells its name another way, or holds it in another
// shape. So for redaction a value goes by any label that stands beside it, as well as by its key.

// loosely returns a written name in the form that redaction compares, in which --api-key is API_KEY.
func loosely(written string) string {
	name := notation.Unquote(written)
	if short := folded(name); short != "" {
		return short
	}
	return name
}

// longestLabel bounds the text that is worth comparing with a pattern's name.
const longestLabel = 1 << 10

// labelOfNext returns the name that a list's member gives the one after it, as in ["--password", "x"].
func labelOfNext(n *notation.Node) string {
	if n.Kind != notation.Scalar || len(n.Text) > longestLabel {
		return ""
	}
	return strings.TrimRight(loosely(n.Text), ":=")
}

// labelOfValue returns the name that an object such as {"name": "password", "value": "x"} gives its value.
func labelOfValue(object *notation.Node) string {
	for i := range object.Members {
		if member := &object.Members[i]; strings.EqualFold(member.Name, "name") || strings.EqualFold(member.Name, "key") {
			return labelOfNext(member)
		}
	}
	return ""
}

// ownLabel is a label within a list's member: a field of a row, or the start of a text such as PASSWORD=x.
type ownLabel struct {
	steps int // that it added to the member's progress
	field notation.Field
}

func (b *Builder) goByOwnLabel(at []progress, node *notation.Node) (own ownLabel) {
	m, before := &b.matcher, len(b.matcher.stack)
	goBy := func(value *notation.Node, field notation.Field) {
		if from := len(m.stack); value.Kind == notation.Scalar && len(value.Text) <= longestLabel {
			if m.goBy(at, loosely(value.Text), true); own.field.Name == "" && m.matched(m.stack[from:], redacts, nil) != nil {
				own.field = field
			}
		}
	}
	if node.IsSingle() {
		if label, value := cutLabel(node.Content()); value != "" {
			m.goBy(at, folded(label[:len(label)-1]), true)
		}
	}
	for i := 0; node.Kind == notation.Object && i < len(node.Members); i++ {
		member := &node.Members[i]
		goBy(member, notation.Field{Name: member.Name})
		for j := 0; member.Kind == notation.Object && j < len(member.Members); j++ {
			goBy(&member.Members[j], notation.Field{Object: member.Name, Name: member.Members[j].Name})
		}
	}
	own.steps = len(m.stack) - before
	return own
}

// cutLabel cuts a text after its first = or colon. The value is empty if it has neither.
func cutLabel(text string) (label, value string) {
	if end := strings.IndexAny(text[:min(len(text), longestLabel)], "=:"); end > 0 {
		return text[:end+1], text[end+1:]
	}
	return text, ""
}

func (b *Builder) isRedacted(node *notation.Node, at []progress) bool {
	matched := b.matcher.matched(at, redacts, b.matched) != nil
	return node.IsSingle() && b.matcher.matchedAsScalar(at, b.matched) || matched
}

var unicodeEscape = regexp.MustCompile(`\\+u[0-9a-fA-F]{4}`)

// holdsRedactedJSON reports whether a text has JSON in it with the rest of some pattern's names, in
// order. It reads only the quoted words, so the JSON may be cut short, stand in prose or be escaped again.
func (b *Builder) holdsRedactedJSON(node *notation.Node, at []progress) bool {
	if node.Kind == notation.Scalar && !strings.Contains(node.Text, `\"`) {
		return false
	}
	m := &b.matcher
	m.mark = len(m.stack)
	for _, p := range at {
		if m.steps[p.step].loose {
			m.push(p)
		}
	}
	passed := m.mark
	passWildcards := func() {
		for ; passed < len(m.stack); passed++ {
			m.push(progress{step: m.steps[m.stack[passed].step].anyName})
		}
	}
	passWildcards()
	before, opens := len(m.stack), false
	for piece := range strings.SplitSeq(node.Content(), `"`) {
		if word, _ := cutLabel(piece); opens && len(word) <= longestLabel {
			if strings.Contains(word, `\u`) {
				word = unicodeEscape.ReplaceAllStringFunc(word, func(escape string) string { return notation.Unquote(`"` + escape[len(escape)-6:] + `"`) })
			}
			m.goBy(m.here(), folded(strings.TrimRight(word, `\=:`)), true)
			passWildcards()
		}
		// The letters are those of escaped white space.
		piece = strings.TrimRightFunc(piece, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`\nrt`, r) })
		opens = piece != "" && strings.ContainsAny(piece[len(piece)-1:], "{[,:")
	}
	found := b.isRedacted(node, m.stack[before:])
	m.leave(m.here())
	return found
}

// isBlank reports whether a node has nothing to hide.
func isBlank(n *notation.Node) bool {
	switch n.Text {
	case `""`, "null", notation.EmptyList, notation.EmptyObject, notation.Unknown, notation.None, notation.Redacted, notation.Omitted:
		return n.Kind == notation.Scalar
	}
	return false
}

// redact leaves an empty value as it is, so that the model can tell whether a field is filled.
func (b *Builder) redact(node *notation.Node) {
	if isBlank(node) {
		return
	}
	if b.hid = true; node.IsSingle() {
		b.secrets = append(b.secrets, node.Content())
	}
	*node = notation.Node{Name: node.Name, Text: notation.Redacted}
}

func (b *Builder) redactBesideLabel(node *notation.Node, label notation.Field) {
	if node.IsSingle() {
		if start, value := cutLabel(node.Content()); strings.TrimSpace(value) != "" && value != notation.Redacted {
			b.redact(node)
			node.Text = notation.String(start + notation.Redacted)
		}
		return
	}
	for i := range node.Members {
		switch member := &node.Members[i]; {
		case member.Name == label.Object && member.Kind == notation.Object:
			b.redactBesideLabel(member, notation.Field{Name: label.Name})
		case label != notation.Field{Name: member.Name}:
			b.redact(member)
		}
	}
}

// Secrets returns the texts and numbers that were redacted in the last kernel.
func (b *Builder) Secrets() []string { return b.secrets }
