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

// JoinLines returns the string that Lines stand for.
func JoinLines(n *Node) string {
	lineEnd := "\n"
	if strings.HasPrefix(n.Text, CRLF) {
		lineEnd = "\r\n"
	}
	var text strings.Builder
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

// LineFinder finds the lines of a text by their words. Their indents do not count.
type LineFinder struct {
	Words  []string // of each line
	Sorted []int    // the lines' positions, by their words and then in order
}

// NewLineFinder takes O(n log n) time.
func NewLineFinder(lines []Node) LineFinder {
	f := LineFinder{make([]string, len(lines)), make([]int, len(lines))}
	for i := range lines {
		f.Words[i], f.Sorted[i] = strings.TrimLeft(lines[i].Text, " \t"), i
	}
	slices.SortFunc(f.Sorted, func(a, b int) int {
		if order := strings.Compare(f.Words[a], f.Words[b]); order != 0 {
			return order
		}
		return a - b
	})
	return f
}
