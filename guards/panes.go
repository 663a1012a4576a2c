package guards

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/kernelframe/kernelframe/internal/notation"
)

// Pane is text that follows the kernel block, with the facts to repeat beside it.
type Pane struct {
	Title, Body string
	Restates    []notation.Anchor
}

// readPanes reads what follows the kernel block, and checks each restated fact against the copy. The
// body of each pane that it returns is still quoted.
func (r *Reader) readPanes(root *notation.Node) (shown []Pane) {
	for r.rest() != "" {
		r.guard = Quoted
		r.expect("\nPANE ")
		pane := Pane{Title: notation.Unquote(r.word(endsValue))}
		r.expect("\n")
		start := r.pos
		for r.skip("> ") {
			if strings.ContainsFunc(r.restOfLine(), notation.IsLineBreak) {
				r.fail("a line of the pane is not quoted")
			}
			r.expect("\n")
		}
		pane.Body, r.guard = r.text[start:r.pos], Restated
		for r.skip("  ") {
			anchor := notation.Anchor{r.name()}
			for r.skip(".") {
				anchor = append(anchor, r.name())
			}
			r.expect(" ")
			if said := r.value(0); !r.isTrue(root, anchor, &said) {
				r.fail("a restated fact differs from the kernel")
			}
			r.expect("\n")
			pane.Restates = append(pane.Restates, anchor)
		}
		shown = append(shown, pane)
	}
	return shown
}

// comparePanes holds the panes that a frame shows to those of the request. It is the last step of
// Check, so it also gives the refusal that reading has put off.
func (r *Reader) comparePanes(root *notation.Node, shown, asked []Pane) error {
	if r.misleading != nil {
		return r.misleading
	}
	if !slices.EqualFunc(shown, asked, func(s, a Pane) bool { return s.Title == a.Title && quotes(s.Body, a.Body) }) {
		return &Error{Guard: Quoted, Problem: "the panes are not the ones asked for"}
	}
	for i, pane := range asked {
		var want []notation.Anchor
		for _, anchor := range pane.Restates {
			fact, _ := r.lookUp(root, anchor)
			want = appendCells(want, anchor, fact)
		}
		if !slices.EqualFunc(shown[i].Restates, want, slices.Equal) {
			return &Error{Guard: Restated, Problem: "the restated facts are not the ones asked for"}
		}
	}
	return nil
}

// appendCells appends the anchor of each line that restating a node gives. The node may be nil.
func appendCells(anchors []notation.Anchor, anchor notation.Anchor, n *notation.Node) []notation.Anchor {
	if n == nil || n.Kind != notation.Object && n.Kind != notation.Rows || len(n.Members) == 0 {
		return append(anchors, anchor)
	}
	for i := range n.Members {
		anchors = appendCells(anchors, append(slices.Clip(anchor), n.Members[i].Name), &n.Members[i])
	}
	return anchors
}

// quotes reports whether quoted lines say just what body does.
func quotes(quoted, body string) bool {
	in, inLine := scanner{text: quoted}, false
	for i, c := range body {
		if c == '\n' && i > 0 && body[i-1] == '\r' {
			continue
		}
		if !inLine {
			in.expect("> ")
		}
		switch inLine = !notation.IsLineBreak(c); {
		case !inLine:
			in.expect("\n")
		case c != '\t' && unicode.IsControl(c) || c > unicode.MaxLatin1 && unicode.Is(unicode.Bidi_Control, c):
			in.expect(fmt.Sprintf(`\u%04x`, c))
		default:
			in.expect(body[i : i+utf8.RuneLen(c)])
		}
	}
	if inLine {
		in.expect("\n")
	}
	return in.err == nil && in.rest() == ""
}
