package guards

import (
	"math"
	"slices"
	"strings"

	"github.com/kernelframe/kernelframe/internal/notation"
)

// Copy is the kernel that a reader holds. The zero Copy holds nothing.
//
// A frame never alters the nodes beneath the root: it copies the containers on the way to each
// change, and shares the rest. So assigning a Copy forks it.
type Copy struct {
	root    notation.Node
	held    bool
	edition uint16 // of the last frame
}

// Kernel returns the held kernel, or nil. Only that root changes with the next frame.
func (c *Copy) Kernel() *notation.Node {
	if !c.held {
		return nil
	}
	return &c.root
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
	edition uint16  // of the containers that it may write to

	earlier    notation.Node   // the root as it was before the frame
	misleading error           // see doubt
	rendered   notation.Writer // the copy, to be compared with the complete kernel
}

// Read applies one frame to held. After an error held is empty.
func (r *Reader) Read(held *Copy, text string) error {
	if held.edition == math.MaxUint16 {
		held.root, held.edition = notation.Clone(&held.root), 0 // which wipes the old editions
	}
	held.edition++
	return r.readInEdition(held, text)
}

// own makes a container's members safe to write to. The container itself must be safe already.
func (r *Reader) own(container *notation.Node) {
	if container.Edition != r.edition {
		r.renew(container)
	}
}

func (r *Reader) renew(container *notation.Node) {
	container.Members, container.Edition = slices.Clone(container.Members), r.edition
}

func (r *Reader) readInEdition(held *Copy, text string) error {
	r.edition = held.edition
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
	r.earlier, r.misleading = held.root, nil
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
	r.detach, r.earlier = false, notation.Node{}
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
