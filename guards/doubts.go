package guards

import (
	"slices"

	"github.com/kernelframe/kernelframe/internal/notation"
)

// A delta can compose to the right kernel, and still have a line that tells its reader something false.
// Earlier releases wrote such lines, and what they saved must still be read. So only Check refuses one.

// doubt notes such a line.
func (r *Reader) doubt(problem string) {
	if r.misleading == nil && r.err == nil {
		r.misleading = &Error{Composed, lineAt(r.text, r.pos-1), problem}
	}
}

// judges is false for a transcript, whose frames have been sent already.
func (r *Reader) judges() bool { return r.budget == nil }

// judgeEdits doubts a delta that both changes and removes a member of target.
func (r *Reader) judgeEdits(target *notation.Node, depth int) {
	level := r.level(depth)
	isRemoved := func(position int) bool { return position < len(target.Members) && !level.roster.linked(position+1) }
	if r.judges() && level.parent == target && slices.ContainsFunc(level.edited, isRemoved) {
		r.doubt("the delta changes a member that it removes")
	}
}

// asItWas returns the container that is being edited at a depth, as it was before this delta.
func (r *Reader) asItWas(depth int) *notation.Node {
	node := &r.earlier
	for _, level := range r.levels[:depth] {
		position := level.edited[len(level.edited)-1]
		if position >= len(node.Members) {
			return &notation.Node{}
		}
		node = &node.Members[position]
	}
	return node
}
