package guards

import (
	"strings"

	"github.com/kernelframe/kernelframe/internal/notation"
)

// quotedLines reads the lines of a text onto r.pending.
func (r *Reader) quotedLines() {
	for r.skip(">") {
		line := ""
		if r.peek() == '"' {
			line = notation.Unquote(r.word(endsValue))
		} else if r.skip(" ") {
			if line = r.restOfLine(); strings.ContainsFunc(line, notation.IsLineBreak) {
				r.fail("a line of text is not quoted")
			}
		}
		r.expect("\n")
		r.push(notation.Node{Text: r.keep(line)})
	}
}

// editText applies the edits of a text. They go from its start to its end, and each finds its place in
// the text as it was before this delta.
func (r *Reader) editText(text *notation.Node, indent int) {
	if text.Kind != notation.Lines {
		r.fail("the anchor has no members to change")
	}
	r.spendOn(text.Members)
	r.spend(0, 4*len(text.Members))
	old, finder := text.Members, &notation.LineFinder{Lines: text.Members}
	start, done := len(r.pending), 0
	for r.editLine(text, indent) {
		from, to, adds := r.textEdit(finder)
		if from < done || to < from {
			r.fail("the edits of a text overlap, or are out of order")
		}
		if r.err != nil {
			break
		}
		r.pending, done = append(r.pending, old[done:from]...), to
		before := len(r.pending)
		if r.expect("\n"); adds {
			if r.quotedLines(); len(r.pending) == before {
				r.fail("expected at least one line")
			}
		}
	}
	r.pending = append(r.pending, old[done:]...)
	text.Members = r.take(start)
}

// textEdit reads which old lines give way, and whether new ones follow.
func (r *Reader) textEdit(text *notation.LineFinder) (from, to int, adds bool) {
	switch {
	case r.skip("added at start"):
	case r.skip("added at end"):
		from = len(text.Lines)
	case r.skip("added after "):
		from = r.locate(text) + 1
	case r.skip("added before "):
		from = r.locate(text)
	case r.skip("removed "):
		from, to = r.stretch(text)
		return from, to, false
	default:
		r.expect("changed ")
		from, to = r.stretch(text)
		r.expect(" to:")
		return from, to, true
	}
	r.expect(":")
	return from, from, true
}

func (r *Reader) stretch(text *notation.LineFinder) (from, to int) {
	switch from = r.locate(text); {
	case r.skip(" through last line"):
		return from, len(text.Lines)
	case r.skip(" through "):
		return from, r.firstBelow(text, r.cue(), from) + 1
	case r.skip(" up to but not "):
		return from, r.firstBelow(text, r.cue(), from)
	}
	return from, from + 1
}

// locate reads the words that lead to one line.
func (r *Reader) locate(text *notation.LineFinder) int {
	switch {
	case r.skip("first line"):
		return 0
	case r.skip("last line"):
		return len(text.Lines) - 1
	}
	cue := r.cue()
	if r.skip(" below ") {
		return r.firstBelow(text, cue, r.onlyLine(text, r.cue()))
	}
	return r.onlyLine(text, cue)
}

// cue is the words of a line, or the first of them.
type cue struct {
	words   string
	partial bool
}

func (r *Reader) cue() cue { return cue{r.quoted(), r.skip("...")} }

func (r *Reader) onlyLine(text *notation.LineFinder, c cue) int {
	line, count := text.Fitting(c.words, c.partial)
	if count != 1 {
		r.fail("the words do not pick out one line")
	}
	return line
}

func (r *Reader) firstBelow(text *notation.LineFinder, c cue, line int) int {
	for at := line + 1; at < len(text.Lines) && r.err == nil; at++ {
		r.spend(0, 1+len(c.words)/bytesPerStep)
		if words := notation.Unindent(text.Lines[at].Text); words == c.words || c.partial && strings.HasPrefix(words, c.words) {
			return at
		}
	}
	r.fail("no line below has those words")
	return line
}
