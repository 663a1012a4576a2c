package notation

import "strconv"

// The first line of every frame is one of these.
const (
	KeyframeLead = "KERNEL (complete; replaces all earlier kernel state)\n"
	DeltaLead    = "KERNEL DELTA (unlisted fields unchanged)\n"
)

// Writer writes the notation into a reused buffer. Indents and anchors can make text much longer
// than the state it shows, so past Limit they are left out, and Overflowed says the text is void.
type Writer struct {
	Buf     []byte
	Limit   int
	path    Anchor
	lines   int // entries and lines of text so far
	format1 bool
}

// Reset empties the buffer.
func (w *Writer) Reset(limit int) { w.Buf, w.Limit = w.Buf[:0], limit }

// Overflowed reports whether the text has passed the limit.
func (w *Writer) Overflowed() bool { return len(w.Buf) > w.Limit }

// Text writes s as it is.
func (w *Writer) Text(s string) { w.Buf = append(w.Buf, s...) }

// Byte writes c as it is.
func (w *Writer) Byte(c byte) { w.Buf = append(w.Buf, c) }

// Indent starts a line.
func (w *Writer) Indent(depth int) {
	for ; depth > 0 && !w.Overflowed(); depth-- {
		w.Byte(' ')
	}
}

// Path writes a name under an anchor, which may be empty.
func (w *Writer) Path(under Anchor, name string) {
	for i := 0; i < len(under) && !w.Overflowed(); i++ {
		w.Text(under[i])
		w.Byte('.')
	}
	w.Text(name)
}

// Size writes a count and its noun, such as "3 rows".
func (w *Writer) Size(count int, noun string) {
	w.Buf = strconv.AppendInt(w.Buf, int64(count), 10)
	w.Byte(' ')
	w.Text(noun)
	if count != 1 {
		w.Byte('s')
	}
}

// Value writes any node on the current line.
func (w *Writer) Value(n *Node) {
	if n.Kind == Scalar {
		w.Text(n.Text)
		return
	}
	if n.Kind == Lines {
		w.Text(Quote(JoinLines(n)))
		return
	}
	n = Unnamed(n)
	opener, separator, closer := byte('{'), byte(' '), byte('}')
	if n.Kind == List {
		opener, separator, closer = '[', ',', ']'
	}
	for i := range n.Members {
		w.Byte(opener)
		opener = separator
		if member := &n.Members[i]; n.Kind == List {
			w.Value(member)
		} else {
			w.cell(member)
		}
	}
	w.Byte(closer)
}

func (w *Writer) cell(n *Node) {
	w.Text(n.Name)
	w.Byte('=')
	w.Value(n)
}
