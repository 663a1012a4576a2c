// Package encoder turns each new kernel of a conversation into a checked frame: a delta from what the
// reader holds where one can be proven, and otherwise a keyframe. It is pure: it has no clock, no
// I/O, and no way to get text that the guards have not passed.
package encoder

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	"github.com/kernelframe/kernelframe/guards"
	"github.com/kernelframe/kernelframe/internal/notation"
	"github.com/kernelframe/kernelframe/kernel"
)

// Encoding is the form of a delta.
type Encoding int32

const (
	// Fields gives one line for each moved cell, and no changes of shape.
	Fields Encoding = iota + 1
	// Compact groups moved cells, and carries changes of shape.
	Compact
)

// Reason says why a frame is a keyframe. Where several hold, the lowest is given.
type Reason uint8

// The reasons, with the numbers that they have in the API.
const (
	NoReason Reason = iota // the frame is a delta
	Open
	StatelessRedraw
	OptionsChanged
	NotHeld
	Refresh
	StructuralChange
	WireUnsafe
	NotSmaller
	GuardTripped
)

var reasonNames = []string{
	"none", "open", "stateless_redraw", "options_changed", "not_held", "refresh", "structural_change", "wire_unsafe", "not_smaller", "guard_tripped",
}

// String returns the reason as metrics and reports spell it, such as "not_held".
func (r Reason) String() string {
	if int(r) >= len(reasonNames) {
		return fmt.Sprint("reason ", uint8(r))
	}
	return reasonNames[r]
}

// DefaultRefreshAfter is how many deltas follow one another unless the caller says otherwise.
const DefaultRefreshAfter = 30

// Wake is everything that one frame is made from.
type Wake struct {
	Kernel   *notation.Node
	Panes    []guards.Pane
	Encoding Encoding
	// Stateless says that the reader keeps no frame.
	Stateless      bool
	OptionsChanged bool
	// Holds is the digest of the kernel that the reader holds. Nil promises that it has every frame.
	Holds *string
	// RefreshAfter is the most deltas in a row, if it is above 0.
	RefreshAfter int
	// MaxBytes bounds the complete kernel together with the panes.
	MaxBytes int
}

// Frame is checked text for the prompt.
type Frame struct {
	Text   string
	Reason Reason
	// Detail is the anchor that caused a keyframe, if one did.
	Detail string
	Digest string
	// Block and Complete are the kernel block of Text and the complete one. They are valid until the
	// workspace is next used, and so is Bytes, which is Text.
	Bytes, Block, Complete []byte
	// Trips are the guards' refusals of drafts of this frame. They are set even with an error.
	Trips []error
}

// Conversation is what one reader holds. The zero Conversation is a new one.
type Conversation struct {
	// The next delta is taken from the guards' copy, which was proven equal to the last kernel.
	held   guards.Copy
	digest string
	deltas int
}

// Workspace is the memory for making one frame at a time, for any number of conversations. The zero
// Workspace is ready to use.
type Workspace struct {
	complete, panes, draft notation.Writer
	differ                 differ
	compact                compactWriter
	reader                 guards.Reader
}

// sabotage stands for a faulty encoder in this package's tests. Otherwise it is nil.
var sabotage func(draft []byte) []byte

// Next makes the conversation's next frame. The caller must deliver it, or start a new conversation.
func (c *Conversation) Next(ctx context.Context, ws *Workspace, wake Wake) (Frame, error) {
	if err := ws.render(ctx, wake); err != nil {
		return Frame{}, err
	}
	frame := Frame{Complete: ws.complete.Buf, Reason: c.reasonToRedraw(wake)}
	if frame.Reason == NoReason {
		frame.Reason, frame.Detail = ws.draftDelta(c.held.Kernel(), wake)
	}
	if frame.Reason != NoReason {
		ws.draftKeyframe()
	}
	if err := ctx.Err(); err != nil {
		return Frame{}, err
	}
	if err := c.check(ws, wake, &frame); err != nil {
		if frame.Reason == NoReason {
			frame.Reason = GuardTripped
		}
		ws.draftKeyframe()
		if err := c.check(ws, wake, &frame); err != nil {
			return Frame{Trips: frame.Trips}, fmt.Errorf("no keyframe could be proven: %w", err)
		}
	}
	frame.Digest = digestOf(frame.Complete)
	if c.digest, c.deltas = frame.Digest, c.deltas+1; frame.Reason != NoReason {
		c.deltas = 0
	}
	return frame, nil
}

func digestOf(complete []byte) string {
	sum := sha256.Sum256(complete)
	var digits [2 * sha256.Size]byte
	return string(hex.AppendEncode(digits[:0], sum[:]))
}

func (c *Conversation) reasonToRedraw(wake Wake) Reason {
	switch {
	case c.held.Kernel() == nil:
		return Open
	case wake.Stateless:
		return StatelessRedraw
	case wake.OptionsChanged:
		return OptionsChanged
	case wake.Holds != nil && *wake.Holds != c.digest:
		return NotHeld
	case wake.RefreshAfter > 0 && c.deltas >= wake.RefreshAfter:
		return Refresh
	}
	return NoReason
}

// check adds the panes to the drafted block, and gives frame the text only if the guards pass it.
func (c *Conversation) check(ws *Workspace, wake Wake, frame *Frame) error {
	block := len(ws.draft.Buf)
	ws.draft.Buf = append(ws.draft.Buf, ws.panes.Buf...)
	if sabotage != nil {
		ws.draft.Buf = sabotage(ws.draft.Buf)
	}
	text := string(ws.draft.Buf)
	err := ws.reader.Check(&c.held, text, guards.Truth{Kernel: wake.Kernel, Complete: ws.complete.Buf, Panes: wake.Panes})
	if err != nil {
		frame.Trips = append(frame.Trips, err)
		return err
	}
	frame.Text, frame.Bytes, frame.Block = text, ws.draft.Buf, ws.draft.Buf[:block]
	return nil
}

// render writes the parts that do not depend on what the reader holds.
func (ws *Workspace) render(ctx context.Context, wake Wake) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	ws.complete.Reset(wake.MaxBytes)
	ws.complete.Keyframe(wake.Kernel)
	if ws.complete.Overflowed() {
		return &kernel.LimitError{Limit: kernel.LimitRendered, Max: wake.MaxBytes, Place: "the kernel"}
	}
	ws.panes.Reset(wake.MaxBytes - len(ws.complete.Buf))
	if len(wake.Panes) == 0 {
		return ctx.Err()
	}
	facts := newFacts(wake.Kernel, wake.Panes)
	for i, pane := range wake.Panes {
		writePane(&ws.panes, pane, &facts)
		if ws.panes.Overflowed() {
			return &kernel.LimitError{Limit: kernel.LimitRendered, Max: wake.MaxBytes, Place: fmt.Sprintf("panes[%d]", i)}
		}
	}
	return ctx.Err()
}

func (ws *Workspace) draftKeyframe() { ws.draft.Buf = append(ws.draft.Buf[:0], ws.complete.Buf...) }

// draftDelta writes the delta from held, or says why there is none.
func (ws *Workspace) draftDelta(held *notation.Node, wake Wake) (reason Reason, detail string) {
	changes := ws.differ.diffRoot(held, wake.Kernel, wake.Encoding)
	if held.Text != wake.Kernel.Text {
		return StructuralChange, "" // between an object and an array
	}
	if changes.action == replace {
		return StructuralChange, firstUnlikeSection(held, wake.Kernel)
	}
	ws.draft.Reset(len(ws.complete.Buf) - 1)
	ws.draft.Text(notation.DeltaLead)
	if wake.Encoding == Compact {
		ws.compact.write(&ws.draft, &changes)
	} else if reason, detail = writeFields(&ws.draft, &changes); reason != NoReason {
		return reason, detail
	}
	if ws.draft.Overflowed() {
		return NotSmaller, ""
	}
	return NoReason, ""
}

func firstUnlikeSection(held, current *notation.Node) string {
	for i := range current.Members {
		if i == len(held.Members) || held.Members[i].Name != current.Members[i].Name {
			return current.Members[i].Name
		}
	}
	return held.Members[len(current.Members)].Name
}
