package guards

import (
	"github.com/kernelframe/kernelframe/internal/notation"
)

// notes checks the lines that end a container's changes, if it has any. They change nothing, and say
// that members which an earlier, vanished frame spoke of are not there, or are as they were.
func (r *Reader) notes(target *notation.Node, depth, indent int) {
	var text, oldText notation.LineFinder
	for start := r.pos; r.line(indent); start = r.pos {
		isThere, isNote := r.noteLabel()
		if !isNote {
			r.pos = start
			return
		}
		if target.Kind == notation.List {
			r.level(depth).indexed = nil // its rows may have been changed in place
			r.level(depth + 1).picker = picker{}
		}
		for more := r.skip(" "); more; more = r.skip(", ") {
			words := r.pos
			member, found := r.noted(target, &text, depth)
			if found != isThere {
				r.fail("a note on a member is not true")
			}
			if r.err == nil && r.judges() {
				r.judgeNote(words, target, member, isThere, &oldText, depth)
			}
		}
		r.expect("\n")
	}
}

// judgeNote reads a note's words again, against the container as it was. They must fit an equal member
// if it is said to be back, and otherwise none.
func (r *Reader) judgeNote(words int, target, member *notation.Node, isThere bool, oldText *notation.LineFinder, depth int) {
	var old *notation.Node
	found := false
	if was := r.asItWas(depth); was.Kind == target.Kind {
		r.pos = words
		old, found = r.noted(was, oldText, depth+1) // that level's memory is free
	}
	if found != isThere || isThere && (old == nil || member == nil || !notation.Equal(old, member)) {
		r.doubt("a note on a member is not true of the kept frames")
	}
}

// noteLabel moves past the words that start a note, in format 3 or in format 2.
func (r *Reader) noteLabel() (isThere, isNote bool) {
	for i, label := range [...]string{"not there now:", "still there, unchanged:", "came and went:", "back as before:"} {
		if r.atLabel(label) {
			return i%2 == 1, r.skip(label)
		}
	}
	return false, false
}

// editLine moves into the next line at this indent, unless it is a note or an edit of target's words.
func (r *Reader) editLine(target *notation.Node, indent int) bool {
	start := r.pos
	if !r.line(indent) {
		return false
	}
	if _, isNote := r.noteLabel(); isNote || target.Kind == notation.List && r.skipBefore(wordsEdit, `"`) {
		r.pos = start
		return false
	}
	return true
}

// noted reads the words for a member, and returns one of target's that they fit. It is nil, though found,
// if a selector fits several.
func (r *Reader) noted(target *notation.Node, text *notation.LineFinder, depth int) (_ *notation.Node, found bool) {
	position := -1
	switch {
	case target.Kind == notation.Lines:
		if text.Lines == nil {
			r.spendOn(target.Members)
			text.Lines = target.Members
		}
		c := r.cue()
		if line, count := text.Fitting(c.words, c.partial); count > 0 {
			position = line
		}
	case target.Kind != notation.List:
		position = r.position(target, r.name(), depth)
	case r.skipBefore("row ", "where "):
		fields, values := r.conditions()
		if position, found = r.rowsBy(target, depth, asBefore, fields)[values]; !found || position == several {
			return nil, found
		}
	default:
		member := r.value(0)
		position = r.index(target, depth).Find(&member)
	}
	if position < 0 {
		return nil, false
	}
	return &target.Members[position], true
}
