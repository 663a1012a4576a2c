package guards

import (
	"strings"

	"github.com/kernelframe/kernelframe/internal/notation"
)

// Copy is the kernel that a reader holds. The zero Copy holds nothing.
type Copy struct {
	root notation.Node
	held bool
}

// Kernel returns the held kernel, or nil. It changes with the next frame.
func (c *Copy) Kernel() *notation.Node {
	if !c.held {
		return nil
	}
	return &c.root
}

// CloneFrom makes c hold what other does, so that a frame can be read into c alone.
func (c *Copy) CloneFrom(other *Copy) {
	nodes := make([]notation.Node, 0, notation.Count(&other.root))
	var clone func(n *notation.Node)
	clone = func(n *notation.Node) {
		start := len(nodes)
		nodes = append(nodes, n.Members...)
		n.Members = nodes[start:len(nodes):len(nodes)]
		for i := range n.Members {
			if len(n.Members[i].Members) > 0 {
				clone(&n.Members[i])
			}
		}
	}
	*c = *other
	clone(&c.root)
}

// Reader composes frames into a Copy. It keeps only working memory between frames, so one Reader can
// serve many copies in turn. The zero Reader is ready to use.
type Reader struct {
	// Format1 makes it read frames that were saved in format 1.
	Format1 bool

	scanner
	pending []notation.Node // the members, so far, of the containers being read
	columns []string        // the names in the open tables' headers, each column ended by ""
	levels  []*level        // by depth in the kernel
	panes   []Pane          // of the last frame
	sorter  notation.Sorter
	namer   notation.Namer
	names   notation.Index
	budget  *budget // nil unless it is reading a transcript
}

// Read applies one frame to held. After an error held is empty.
func (r *Reader) Read(held *Copy, text string) error {
	err := checkLead(text)
	if err == nil {
		err = r.read(held, text)
	}
	if held.held = err == nil; !held.held {
		held.root = notation.Node{}
	}
	return err
}

func (r *Reader) read(held *Copy, text string) error {
	r.scanner = scanner{text: text, pos: strings.IndexByte(text, '\n') + 1, guard: Composed}
	r.pending, r.columns = r.pending[:0], r.columns[:0]
	r.forgetIndexes()
	switch {
	case IsKeyframe(text):
		r.guard = Sections
		held.root = r.keyframe()
	case !held.held:
		return &Error{Guard: Composed, Problem: "a delta with no keyframe before it"}
	case strings.HasPrefix(r.rest(), "  "):
		r.detach = true
		r.fields(&held.root)
	default:
		r.detach = true
		r.edits(&held.root, 0, 0)
	}
	if r.rest() != "" && r.peek() != '\n' {
		r.fail("a line is indented wrongly")
	}
	r.detach = false
	r.forgetIndexes()
	r.panes = r.readPanes(&held.root)
	return r.err
}

// fields applies a delta in the fields encoding.
func (r *Reader) fields(root *notation.Node) {
	for r.skip("  ") {
		cell, _ := r.path(root, 0)
		if cell.Kind == notation.Object || cell.Kind == notation.Rows {
			r.fail("the anchor is not a cell")
		}
		r.expect(" ")
		r.set(cell)
		r.expect("\n")
	}
}
