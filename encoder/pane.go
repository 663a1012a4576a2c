package encoder

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/kernelframe/kernelframe/guards"
	"github.com/kernelframe/kernelframe/internal/notation"
)

func writePane(w *notation.Writer, pane guards.Pane, facts *facts) {
	w.Text("\nPANE ")
	w.Text(notation.String(pane.Title))
	w.Byte('\n')
	for body := pane.Body; body != "" && !w.Overflowed(); {
		w.Text("> ")
		body = writeBodyLine(w, body)
		w.Byte('\n')
	}
	for _, anchor := range pane.Restates {
		fact, last := facts.at(anchor), len(anchor)-1
		writeFact(w, slices.Clone(anchor[:last]), anchor[last], fact)
	}
}

// writeFact writes the line of a cell, or of every cell beneath a container.
func writeFact(w *notation.Writer, under notation.Anchor, name string, n *notation.Node) {
	if n.Kind == notation.Object && len(n.Members) == 0 { // a row that has only its id
		n = present
	}
	if n.Kind != notation.Object && n.Kind != notation.Rows {
		writeField(w, under, name, n)
		return
	}
	under = append(under, name)
	for i := range n.Members {
		writeFact(w, under, n.Members[i].Name, &n.Members[i])
	}
}

// writeBodyLine writes the first line of body, and returns the others. It escapes whatever could drive a
// terminal or turn the text around.
func writeBodyLine(w *notation.Writer, body string) (rest string) {
	for at, r := range body {
		switch {
		case r == '\r':
			return strings.TrimPrefix(body[at+1:], "\n")
		case notation.IsLineBreak(r):
			return body[at+utf8.RuneLen(r):]
		case r != '\t' && unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.Is(unicode.Bidi_Control, r):
			w.Buf = notation.AppendEscape(w.Buf, r)
		default:
			w.Buf = utf8.AppendRune(w.Buf, r)
		}
	}
	return ""
}
