// Package guards reads frame text as a model must, keeps its own copy of the kernel from that text
// alone, and checks each frame against the kernel that it is meant to show. It knows nothing of how
// frames are made.
package guards

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/kernelframe/kernelframe/internal/notation"
)

// Guard names a guarantee about every frame.
type Guard string

const (
	// Lead holds that the first line is one of the two lead lines, and that no later line is.
	Lead Guard = "lead"
	// Sections holds that a keyframe reads back as the kernel, with every section in order.
	Sections Guard = "sections"
	// Composed holds that the copy plus a delta is the kernel, and renders to the same bytes.
	Composed Guard = "composed"
	// Restated holds that a restated fact is byte-identical to the kernel's.
	Restated Guard = "restated"
	// Quoted holds that each pane has the title and the text that were asked for, with every line quoted.
	Quoted Guard = "quoted"
)

// All lists the guards.
var All = []Guard{Lead, Sections, Composed, Restated, Quoted}

// Error is a guard's refusal. It never quotes the frame, so it is safe to log.
type Error struct {
	Guard   Guard
	Line    int // from 1, or 0 if the fault is in no one line
	Problem string
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return fmt.Sprintf("guard %s: %s", e.Guard, e.Problem)
	}
	return fmt.Sprintf("guard %s: line %d: %s", e.Guard, e.Line, e.Problem)
}

// Truth is what a frame has to tell its reader.
type Truth struct {
	Kernel   *notation.Node
	Complete []byte // the kernel's complete rendering
	Panes    []Pane
}

// Check reads a frame into held, and refuses it unless held is then the truth. After a refusal held
// is empty, so that only a keyframe can follow.
func (r *Reader) Check(held *Copy, text string, truth Truth) error {
	err := r.Read(held, text)
	if err == nil {
		err = r.compare(held, text, truth)
	}
	if err != nil {
		*held = Copy{}
	}
	return err
}

// compare needs both the trees and the bytes: a fault in the renderer would be in both texts, and the
// encoder compares trees with the same code.
func (r *Reader) compare(held *Copy, text string, truth Truth) error {
	same := notation.Equal(held.Kernel(), truth.Kernel)
	r.rendered.Reset(len(truth.Complete))
	r.rendered.Keyframe(held.Kernel())
	same = same && bytes.Equal(r.rendered.Buf, truth.Complete)
	switch {
	case IsKeyframe(text) && (!same || Block(text) != string(truth.Complete)):
		return &Error{Guard: Sections, Problem: "the keyframe does not read back as the kernel"}
	case !same:
		return &Error{Guard: Composed, Problem: "the delta does not compose to the complete kernel"}
	}
	return r.comparePanes(held.Kernel(), r.panes, truth.Panes)
}

// Fork returns a copy that shares no node with c, so that no fault in reading a frame into it can alter c.
func (c *Copy) Fork() *Copy {
	fork := *c
	fork.root = forked(c.root)
	return &fork
}

func forked(n notation.Node) notation.Node {
	n.Members = slices.Clone(n.Members)
	for i := range n.Members {
		if len(n.Members[i].Members) > 0 {
			n.Members[i] = forked(n.Members[i])
		}
	}
	return n
}

// IsKeyframe reports whether a frame begins with the keyframe's lead line.
func IsKeyframe(text string) bool { return strings.HasPrefix(text, notation.KeyframeLead) }

// Block returns a frame's kernel block, which is all that stands before its first blank line.
func Block(text string) string {
	if end := strings.Index(text, "\n\n"); end >= 0 {
		return text[:end+1]
	}
	return text
}

func checkLead(text string) error {
	if !IsKeyframe(text) && !strings.HasPrefix(text, notation.DeltaLead) {
		return &Error{Lead, 1, "the first line is not a lead line"}
	}
	startsWith := func(at int, lead string) bool { return strings.HasPrefix(text[at:], strings.TrimSpace(lead)) }
	for at := 1; ; at++ {
		found := strings.Index(text[at:], "KERNEL ")
		if found < 0 {
			return nil
		}
		at += found
		before, _ := utf8.DecodeLastRuneInString(text[:at])
		if notation.IsLineBreak(before) && (startsWith(at, notation.KeyframeLead) || startsWith(at, notation.DeltaLead)) {
			return &Error{Lead, lineAt(text, at), "a second lead line"}
		}
	}
}

func lineAt(text string, offset int) int { return strings.Count(text[:offset], "\n") + 1 }
