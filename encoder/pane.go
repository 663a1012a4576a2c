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

// writeBodyLine writes the first line of body, and returns the others.
func writeBodyLine(w *notation.Writer, body string) (rest string) {
	for {
		at := strings.IndexFunc(body, breaksProse)
		if at < 0 {
			w.Text(body)
			return ""
		}
		w.Text(body[:at])
		r, size := utf8.DecodeRuneInString(body[at:])
		switch body = body[at+size:]; {
		case r == '\r':
			return strings.TrimPrefix(body, "\n")
		case notation.IsLineBreak(r):
			return body
		}
		w.Buf = notation.AppendEscape(w.Buf, r)
	}
}

// breaksProse reports whether r ends a line, or could drive a terminal or turn the text around.
func breaksProse(r rune) bool {
	if r < unicode.MaxASCII {
		return r < ' ' && r != '\t'
	}
	return unicode.IsControl(r) || notation.IsLineBreak(r) || unicode.Is(unicode.Bidi_Control, r)
}
