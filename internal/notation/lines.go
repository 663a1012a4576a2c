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

// LineFinder finds the lines of a text by their words. Their indents do not count. It scans for the first
// few, and then sorts the lines, so that many searches take O(n log n) time.
type LineFinder struct {
	Lines  []Node
	scans  int
	words  []string
	sorted []int // the lines' positions, by their words
}

// Fitting returns a line that has these words, or with partial that starts so, and how many do: 0, 1, or 2 for several.
func (f *LineFinder) Fitting(words string, partial bool) (line, count int) {
	try := func(at int, has string) {
		if has == words || partial && strings.HasPrefix(has, words) {
			line, count = at, count+1
		}
	}
	const mostScans = 128
	if f.scans++; f.scans <= mostScans {
		for at := 0; at < len(f.Lines) && count < 2; at++ {
			if text := f.Lines[at].Text; len(text) >= len(words) && (partial || words == "" || text[len(text)-len(words)] == words[0]) {
				try(at, Unindent(text))
			}
		}
		return line, count
	}
	if f.sorted == nil {
		for at := range f.Lines {
			f.words, f.sorted = append(f.words, Unindent(f.Lines[at].Text)), append(f.sorted, at)
		}
		slices.SortFunc(f.sorted, func(a, b int) int { return strings.Compare(f.words[a], f.words[b]) })
	}
	first, _ := slices.BinarySearchFunc(f.sorted, words, func(at int, words string) int { return strings.Compare(f.words[at], words) })
	for _, at := range f.sorted[first:min(first+2, len(f.sorted))] {
		try(at, f.words[at])
	}
	return line, count
}
