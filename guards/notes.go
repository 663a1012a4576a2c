package guards

import (
	"sort"
	"strings"

	"github.com/kernelframe/kernelframe/internal/notation"
)

// notes checks the lines that end a container's changes, if it has any. They change nothing, and say
// that members which an earlier, vanished frame spoke of are not there, or are.
func (r *Reader) notes(target *notation.Node, depth, indent int) {
	var text notation.LineFinder
	for start := r.pos; r.line(indent); start = r.pos {
		isThere := r.skip("back as before:")
		if !isThere && !r.skip("came and went:") {
			r.pos = start
			return
		}
		if target.Kind == notation.List {
			r.level(depth).indexed = nil // its rows may have been changed in place
		}
		if target.Kind == notation.Lines && text.Words == nil {
			r.spendOn(target.Members)
			text = notation.NewLineFinder(target.Members)
		}
		for more := r.skip(" "); more; more = r.skip(", ") {
			if r.has(target, &text, depth) != isThere {
				r.fail("a note on a member is not true")
			}
		}
		r.expect("\n")
	}
}

// editLine moves into the next line at this indent, unless it is a note.
func (r *Reader) editLine(indent int) bool {
	start := r.pos
	if !r.line(indent) {
		return false
	}
	if rest := r.rest(); strings.HasPrefix(rest, "came and went:") || strings.HasPrefix(rest, "back as before:") {
		r.pos = start
		return false
	}
	return true
}

// has reads the words for a member, and reports whether target has one that they fit.
func (r *Reader) has(target *notation.Node, text *notation.LineFinder, depth int) bool {
	switch {
	case target.Kind == notation.Lines:
		c := r.cue()
		at := sort.Search(len(text.Sorted), func(i int) bool { return text.Words[text.Sorted[i]] >= c.words })
		return at < len(text.Sorted) && c.fits(text.Words[text.Sorted[at]])
	case target.Kind != notation.List:
		return r.position(target, r.name(), depth) >= 0
	case r.skipBefore("row ", "where "):
		fields, values := r.conditions()
		_, found := r.rowsBy(target, depth, asBefore, fields)[values]
		return found
	}
	member := r.value(0)
	return r.index(target, depth).Find(&member) >= 0
}
