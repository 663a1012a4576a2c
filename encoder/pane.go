package encoder

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/kernelframe/kernelframe/kernel"
)

// Pane is text that follows the kernel block, with the facts to repeat beside it.
type Pane struct {
	Title    string
	Body     string
	Restates []kernel.Anchor
}

func writePane(w *kernel.Writer, pane Pane, root *kernel.Node) {
	w.Text("\nPANE ")
	w.Text(kernel.String(pane.Title))
	w.Byte('\n')
	for body := pane.Body; body != "" && !w.Overflowed(); {
		w.Text("> ")
		body = writeBodyLine(w, body)
		w.Byte('\n')
	}
	for _, anchor := range pane.Restates {
		w.Facts(root, anchor)
	}
}

// writeBodyLine writes the first line of body, and returns the others.
func writeBodyLine(w *kernel.Writer, body string) (rest string) {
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
		case kernel.IsLineBreak(r):
			return body
		}
		w.Buf = kernel.AppendEscape(w.Buf, r)
	}
}

// breaksProse reports whether r ends a line, or could drive a terminal or turn the text around.
func breaksProse(r rune) bool {
	if r < unicode.MaxASCII {
		return r < ' ' && r != '\t'
	}
	return unicode.IsControl(r) || kernel.IsLineBreak(r) || unicode.Is(unicode.Bidi_Control, r)
}
