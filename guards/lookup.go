package guards

import (
	"github.com/kernelframe/kernelframe/internal/notation"
)

// level is the working memory for the collection being read at one depth of the kernel.
type level struct {
	indexed *notation.Node // the first member of the collection that index covers
	index   notation.Index
	roster  roster
	picker  picker
	// edited has the positions of the members of parent that the delta has gone into, in that order.
	parent *notation.Node
	edited []int
}

func (l *level) enter(parent *notation.Node, position int) {
	if l.parent != parent {
		l.parent, l.edited = parent, l.edited[:0]
	}
	l.edited = append(l.edited, position)
}

func (r *Reader) level(depth int) *level {
	for len(r.levels) <= depth {
		r.levels = append(r.levels, &level{})
	}
	return r.levels[depth]
}

func (r *Reader) forgetIndexes() {
	for _, level := range r.levels {
		level.indexed, level.parent = nil, nil
	}
}

// index returns an index of a collection's members. Members are never reordered in place, so the
// address of the first tells whether the last index still holds.
func (r *Reader) index(collection *notation.Node, depth int) *notation.Index {
	level := r.level(depth)
	if len(collection.Members) == 0 {
		level.indexed = nil
		level.index.Reset(nil)
	} else if first := &collection.Members[0]; level.indexed != first {
		level.indexed = first
		r.spendOn(collection.Members)
		level.index.Reset(collection.Members)
	}
	return &level.index
}

func (r *Reader) position(parent *notation.Node, name string, depth int) int {
	const worthIndexing = 16
	switch {
	case name == "":
		return -1
	case parent.Kind == notation.Object || parent.Kind == notation.List || parent.Kind == notation.Lines || len(parent.Members) < worthIndexing:
		return parent.Position(name)
	}
	return r.index(parent, depth).Find(&notation.Node{Name: name})
}

// mustFind returns a member that the delta means to change. If there is none the frame fails, and
// the change goes to a throwaway node.
func (r *Reader) mustFind(parent *notation.Node, name string, depth int) *notation.Node {
	r.own(parent)
	position := r.position(parent, name, depth)
	if position < 0 {
		r.fail("the delta changes an anchor that the reader does not hold")
		return &notation.Node{}
	}
	r.level(depth).enter(parent, position)
	node := &parent.Members[position]
	r.spend(0, 1+len(name)/bytesPerStep+node.Touch())
	return node
}

// path reads a dotted path, and returns the node that it leads to and that node's depth.
func (r *Reader) path(node *notation.Node, depth int) (*notation.Node, int) {
	for more := true; more; more = r.skip(".") {
		node = r.mustFind(node, r.name(), depth)
		depth++
	}
	return node, depth
}
