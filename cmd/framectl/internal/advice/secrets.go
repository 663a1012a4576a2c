package advice

import (
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/kernelframe/kernelframe"
	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/internal/notation"
	"github.com/kernelframe/kernelframe/kernel"
	"github.com/kernelframe/kernelframe/traces"
)

// secretFinder collects redact patterns. They are made of names, and never of a value that seems secret.
type secretFinder struct {
	meaningOf func(name string) meaning
	formOf    func(text string) string
	found     map[string]string // why, by pattern
	copies    copies
	path      notation.Anchor // with * for each row
	builder   *kernel.Builder
}

const byName = "a secret, to judge by its name"

func newSecretFinder() *secretFinder {
	return &secretFinder{meaningOf: remembered(meaningOf), formOf: remembered(secretForm), found: map[string]string{}, copies: copies{map[string]bool{}, map[string][]int{}}, builder: &kernel.Builder{}}
}

// add searches a turn's state, as its options cut it. What they redact is read only to find its copies.
func (f *secretFinder) add(root *notation.Node, request *pb.FrameStreamRequest) {
	known := len(f.copies.values)
	if len(request.GetOptions().GetRedact()) > 0 {
		bare, unreported := &pb.FrameStreamRequest{State: request.GetState(), Options: proto.CloneOf(request.GetOptions())}, *f
		bare.Options.Redact, unreported.found = nil, map[string]string{}
		if whole, err := traces.Tree(f.builder, bare); err == nil { // redaction may be what makes the state acceptable
			f.copies.addRedacted(whole, root)
			unreported.search(whole)
		}
	}
	if f.search(root); len(f.copies.values) > known { // a copy may stand before its secret
		f.search(root)
	}
}

// in says what secret a text seems to hold, or returns "".
func (f *secretFinder) in(text string) string {
	if len(text) < shortestCopy {
		return ""
	} else if form := f.formOf(text); form != "" || !f.copies.areIn(text) {
		return form
	}
	return "a copy of a secret or redacted value"
}

func (f *secretFinder) note(why string, pattern ...string) {
	if written := notation.Anchor(pattern).String(); f.found[written] == "" && len(f.found) < kernelframe.MaxPatterns {
		f.found[strings.Clone(written)] = why
	}
}

func (f *secretFinder) search(parent *notation.Node) {
	parent = notation.Unnamed(parent) // a row's id may be a secret too
	isRows := parent.Kind == notation.List || len(f.path) > 0 && parent.IsGrid()
	for i := range parent.Members {
		node, name := &parent.Members[i], parent.Members[i].Name
		// Redaction leaves a key in view, so all that holds it has to go. At the top, nothing does.
		if form := f.in(name); form != "" {
			if len(f.path) > 0 {
				f.note("a key in it looks like "+form, f.path...)
			}
			continue
		}
		if m := f.meaningOf(name); m == secret && mayBeSecret(node, name) || m == secretGroup && hasText(node) {
			f.note(byName, notation.AnyDepth, name)
			if m == secret { // a group also has users' names, and hosts
				eachValue(node, f.copies.add)
			}
			continue
		}
		if isRows {
			name = notation.AnyName
		}
		f.path = append(f.path, name)
		if node.Kind == notation.Scalar || node.Kind == notation.Lines {
			if form := f.in(node.Content()); form != "" {
				f.note("it holds what looks like "+form, f.path...)
			}
		} else if node.Kind == notation.Object && parent.Kind == notation.List {
			f.search(f.withoutSecretValue(node))
		} else {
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
	form := f.in(value.Content())
	for i := range row.Members {
		label := &row.Members[i]
		if i == at || label.Kind != notation.Scalar || !isText(label) || f.in(label.Text) != "" || f.meaningOf(label.Name) == secret {
			continue
		}
		name, why := notation.Name(label.Content()), byName
		if f.meaningOf(name) < secret {
			if why = "it holds what looks like " + form; form == "" || !slices.Contains([]string{"name", "key"}, strings.ToLower(label.Name)) {
				continue
			}
		}
		eachValue(value, f.copies.add)
		f.note(why, notation.AnyDepth, f.path[len(f.path)-2], name, value.Name)
		return &notation.Node{Kind: notation.Object, Members: slices.Delete(slices.Clone(row.Members), at, at+1)}
	}
	return row
}

// mayBeSecret leaves out flags, counts, placeholders, what is empty or cut, and a "token" that is a coin's or a word's.
func mayBeSecret(n *notation.Node, name string) bool {
	const shortestToken = 8
	if n.Kind == notation.List {
		return slices.ContainsFunc(n.Members, func(member notation.Node) bool { return mayBeSecret(&member, name) })
	}
	if n.Kind == notation.Scalar && placeholder.MatchString(n.Content()) {
		return false
	}
	if strings.HasSuffix(strings.ToLower(notation.Unquote(name)), "token") {
		return isText(n) && len(n.Content()) >= shortestToken
	}
	return isText(n) || n.Kind == notation.Scalar && len(n.Text) > 2 && notation.ReadsAsNumber(n.Text)
}

// isText reports whether a node is a string with something in it.
func isText(n *notation.Node) bool {
	return n.Kind == notation.Lines || n.Kind == notation.Scalar && traces.ReadsAsString(n.Text) && n.Text != `""` && n.Text != notation.Unknown
}

func hasText(n *notation.Node) bool {
	return isText(n) || slices.ContainsFunc(n.Members, func(member notation.Node) bool { return hasText(&member) })
}
