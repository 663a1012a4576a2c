package advice

import (
	"slices"
	"strings"

	"github.com/kernelframe/kernelframe"
	"github.com/kernelframe/kernelframe/internal/notation"
)

// secretFinder collects redact patterns. They are made of names, and never of a value that seems secret.
type secretFinder struct {
	meanings meanings
	forms    forms
	found    map[string]string // why, by pattern
	tooMany  bool
	path     notation.Anchor // with * for each row
}

const byName = "by its name"

func (f *secretFinder) note(why string, pattern ...string) {
	written := notation.Anchor(pattern).String()
	if _, known := f.found[written]; !known && len(f.found) < kernelframe.MaxPatterns {
		f.found[strings.Clone(written)] = why
	} else if !known {
		f.tooMany = true
	}
}

func (f *secretFinder) search(parent *notation.Node) {
	parent = notation.Unnamed(parent) // a row's id may be a secret too
	isRows := parent.Kind == notation.List || len(f.path) > 0 && parent.IsGrid()
	for i := range parent.Members {
		node, name := &parent.Members[i], parent.Members[i].Name
		// Redaction leaves a key in view, so all that holds it has to go. At the top, nothing does.
		if form := f.forms.of(name); form != "" {
			if len(f.path) > 0 {
				f.note("a key in it looks like "+form, f.path...)
			}
			continue
		}
		if m := f.meanings.of(name); m == secret && mayBeSecret(node, name) || m == secretGroup && hasText(node) {
			f.note(byName, notation.AnyDepth, name)
			continue
		}
		if isRows {
			name = notation.AnyName
		}
		f.path = append(f.path, name)
		if isText(node) {
			if form := f.forms.of(textOf(node)); form != "" {
				f.note("it holds what looks like "+form, f.path...)
			}
		} else if node.Kind == notation.Object && parent.Kind == notation.List {
			f.search(f.withoutSecretValue(node))
		} else if node.Kind != notation.Scalar {
			f.search(node)
		}
		f.path = f.path[:len(f.path)-1]
	}
}

// withoutSecretValue notes the secret of a row such as {"name": "DB_PASSWORD", "value": ...}, and returns the rest of the row.
func (f *secretFinder) withoutSecretValue(row *notation.Node) *notation.Node {
	at := max(row.Position("value"), row.Position("Value"))
	if at < 0 || !mayBeSecret(&row.Members[at], "") {
		return row
	}
	value := &row.Members[at]
	form := f.forms.of(textOf(value))
	for i := range row.Members {
		label := &row.Members[i]
		if i == at || label.Kind != notation.Scalar || !isText(label) || f.forms.of(label.Text) != "" || f.meanings.of(label.Name) == secret {
			continue
		}
		name, why := notation.Name(textOf(label)), byName
		if f.meanings.of(name) < secret {
			if why = "it holds what looks like " + form; form == "" || !slices.Contains([]string{"name", "key"}, strings.ToLower(label.Name)) {
				continue
			}
		}
		f.note(why, notation.AnyDepth, f.path[len(f.path)-2], name, value.Name)
		return &notation.Node{Kind: notation.Object, Members: slices.Delete(slices.Clone(row.Members), at, at+1)}
	}
	return row
}

// mayBeSecret leaves out flags, counts, what is empty or cut, and a "token" that is a coin's or a word's.
func mayBeSecret(n *notation.Node, name string) bool {
	const shortestToken = 8
	if n.Kind == notation.List {
		return slices.ContainsFunc(n.Members, func(member notation.Node) bool { return mayBeSecret(&member, name) })
	}
	if strings.HasSuffix(strings.ToLower(notation.Unquote(name)), "token") {
		return isText(n) && len(textOf(n)) >= shortestToken
	}
	return isText(n) || n.Kind == notation.Scalar && len(n.Text) > 2 && notation.ReadsAsNumber(n.Text)
}

// isText reports whether a node is a string with something in it.
func isText(n *notation.Node) bool {
	switch n.Text {
	case `""`, "true", "false", "null", notation.Unknown, notation.None, notation.EmptyList, notation.EmptyObject, notation.Redacted, notation.Omitted:
		return n.Kind == notation.Lines
	}
	return n.Kind == notation.Lines || n.Kind == notation.Scalar && !notation.ReadsAsNumber(n.Text)
}

func hasText(n *notation.Node) bool {
	return isText(n) || slices.ContainsFunc(n.Members, func(member notation.Node) bool { return hasText(&member) })
}

func textOf(n *notation.Node) string {
	if n.Kind == notation.Lines {
		return notation.JoinLines(n)
	}
	return notation.Unquote(n.Text)
}
