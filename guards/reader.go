package guards

import (
	"strings"

	"github.com/kernelframe/kernelframe/kernel"
)

// Copy is the kernel that a reader holds. The zero Copy holds nothing.
type Copy struct {
	root kernel.Node
	held bool
}

// Kernel returns the held kernel, or nil. It changes with the next frame.
func (c *Copy) Kernel() *kernel.Node {
	if !c.held {
		return nil
	}
	return &c.root
}

// Reader composes frames into a Copy. It keeps only working memory between frames, so one Reader can
// serve many copies in turn. The zero Reader is ready to use.
type Reader struct {
	scanner
	pending []kernel.Node // the members, so far, of the containers being read
	columns []string      // the names in the open tables' headers, each column ended by ""
	levels  []*level      // by depth in the kernel
	facts   []byte        // the last frame's restated lines
	writer  kernel.Writer
	sorter  kernel.Sorter
}

// Read applies one frame to held. After an error held is empty.
func (r *Reader) Read(held *Copy, text string) error {
	err := checkLead(text)
	if err == nil {
		err = r.read(held, text)
	}
	if held.held = err == nil; !held.held {
		held.root = kernel.Node{}
	}
	return err
}

func (r *Reader) read(held *Copy, text string) error {
	r.scanner = scanner{text: text, pos: strings.IndexByte(text, '\n') + 1, guard: Composed}
	r.pending, r.columns, r.facts = r.pending[:0], r.columns[:0], r.facts[:0]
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
	r.guard, r.detach = Restated, false
	r.forgetIndexes()
	r.panes(&held.root)
	return r.err
}

// fields applies a delta in the fields encoding.
func (r *Reader) fields(root *kernel.Node) {
	for r.skip("  ") {
		cell, _ := r.path(root, 0)
		if cell.Kind != kernel.Scalar && cell.Kind != kernel.List {
			r.fail("the anchor is not a cell")
		}
		r.expect(" ")
		r.set(cell)
		r.expect("\n")
	}
}

// panes reads what follows the kernel block, and checks each restated fact against the copy.
func (r *Reader) panes(root *kernel.Node) {
	var anchor kernel.Anchor
	for r.rest() != "" {
		r.expect("\nPANE ")
		r.word(endsValue)
		r.expect("\n")
		for r.skip("> ") {
			if strings.ContainsFunc(r.restOfLine(), kernel.IsLineBreak) {
				r.fail("a line of the pane is not quoted")
			}
			r.expect("\n")
		}
		for start := r.pos; r.skip("  "); start = r.pos {
			for anchor = append(anchor[:0], r.name()); r.skip("."); {
				anchor = append(anchor, r.name())
			}
			r.expect(" ")
			if said, fact := r.value(0), kernel.Resolve(root, anchor, r.find); !kernel.Equal(&said, &fact) {
				r.fail("a restated fact differs from the kernel")
			}
			r.expect("\n")
			r.facts = append(r.facts, r.text[start:r.pos]...)
		}
	}
}
