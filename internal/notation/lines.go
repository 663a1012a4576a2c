package notation

import (
	"slices"
	"strings"
)

// The remarks on how a text's lines end. They follow its size, in this order, and are its node's Text.
const (
	CRLF         = ", CRLF"
	FinalNewline = ", ends in a newline"
)

// HasLines reports whether a string has two lines or more, and so is held as Lines.
func HasLines(s string) bool {
	end := strings.IndexByte(s, '\n')
	return end >= 0 && end < len(s)-1
}

// AppendLines appends the lines of s, which share its memory, and returns the remarks on their ends.
func AppendLines(dst []Node, s string) (_ []Node, ends string) {
	lineEnd, breaks := "\n", strings.Count(s, "\n")
	if strings.Count(s, "\r\n") == breaks {
		lineEnd, ends = "\r\n", CRLF
	}
	s, final := strings.CutSuffix(s, lineEnd)
	if final {
		ends += FinalNewline
	}
	dst = slices.Grow(dst, breaks+1)
	for line := range strings.SplitSeq(s, lineEnd) {
		dst = append(dst, Node{Text: line})
	}
	return dst, ends
}

// IsSingle reports whether n is a scalar or a text.
func (n *Node) IsSingle() bool { return n.Kind == Scalar || n.Kind == Lines }

// Content returns the string that a scalar or a text stands for.
func (n *Node) Content() string {
	if n.Kind == Lines {
		return JoinLines(n)
	}
	return Unquote(n.Text)
}

// JoinLines returns the string that Lines stand for.
func JoinLines(n *Node) string {
	lineEnd := "\n"
	if strings.HasPrefix(n.Text, CRLF) {
		lineEnd = "\r\n"
	}
	var text strings.Builder
	text.Grow(joinedSize(n.Members))
	for i := range n.Members {
		text.WriteString(n.Members[i].Text)
		if i+1 < len(n.Members) || strings.HasSuffix(n.Text, FinalNewline) {
			text.WriteString(lineEnd)
		}
	}
	return text.String()
}

// QuotedLines writes lines of text. They are not indented, so their own indents stand out.
func (w *Writer) QuotedLines(lines []Node) {
	w.lines += len(lines)
	for i := range lines {
		w.Byte('>')
		if line := lines[i].Text; hasHidden(line) {
			w.Text(Quote(line))
		} else if line != "" {
			w.Byte(' ')
			w.Text(line)
		}
		w.Byte('\n')
	}
}

// Unindent returns the words of a line.
func Unindent(line string) string {
	for line != "" && (line[0] == ' ' || line[0] == '\t') {
		line = line[1:]
	}
	return line
}

// Unindented returns the words of some lines, each with a line feed before and after it.
func Unindented(lines []Node) string {
	var text strings.Builder
	text.Grow(joinedSize(lines))
	for i := range lines {
		text.WriteByte('\n')
		text.WriteString(Unindent(lines[i].Text))
	}
	text.WriteByte('\n')
	return text.String()
}

// joinedSize is room for some lines and their ends.
func joinedSize(lines []Node) (size int) {
	for i := range lines {
		size += len(lines[i].Text) + 2
	}
	return size
}
