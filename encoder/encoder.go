// Package encoder turns each new kernel of a conversation into a checked frame: a delta from what the
// reader holds where one can be proven, and otherwise a keyframe. It is pure: it has no clock, no
// I/O, and no way to get text that the guards have not passed.
package encoder

import (
	"context"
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
	Kernel *notation.Node
	Cells  int // in Kernel
	Panes  []guards.Pane
	// MayOmit, if it is not nil, reports whether an anchor that Kernel lacks could have been left out.
	MayOmit func(notation.Anchor) bool
	// Hides, if it is not nil, reports whether a transcript's kernel shows what is now omitted or redacted.
	Hides func(*notation.Node) bool
	// Secrets are the values that were redacted in Kernel. No delta quotes one.
	Secrets  []string
	Encoding Encoding
	// Stateless says that the reader keeps no frame.
	Stateless      bool
	OptionsChanged bool
	// Holds is the digest of the kernel that the reader holds. Nil promises that it has every frame.
	Holds *string
	// Transcript, if it is not nil, is the frames that the reader holds, and Holds is ignored.
	Transcript *Transcript
	// Resume allows a delta from a transcript that composes, within Limits, whoever wrote it.
	Resume bool
	Limits kernel.Limits
	// Checkpoints, if it is not nil, makes frames transient until they are worth keeping.
	Checkpoints *Prices
	// Plan, if it is not nil, has the last word on what is sent and kept.
	Plan *Plan
	// RefreshAfter is the most kept deltas in a row, if it is above 0.
	RefreshAfter int
	// IsCheaper, if it is not nil, reports whether a delta has fewer tokens than the complete kernel.
	IsCheaper func(delta, complete []byte) bool
	// MaxBytes bounds the complete kernel together with the panes.
	MaxBytes int
}

// Transcript is the frames that stand in the outgoing messages, oldest first. Those before the last
// keyframe are ignored.
type Transcript struct{ Frames []string }

// Frame is checked text for the prompt.
type Frame struct {
	Text   string
	Reason Reason
	// Detail is the anchor that caused a keyframe, if one did.
	Detail string
	Digest string
	// Transient says that the reader is to see the frame once, and not keep it.
	Transient bool
	// Resumed says that the kept frames were taken from the transcript.
	Resumed bool
	// Block and Complete are the kernel block of Text and the complete one. They are valid until the
	// workspace is next used, and so is Bytes, which is Text.
	Bytes, Block, Complete []byte
	// Trips are the guards' refusals of drafts of this frame. They are set even with an error.
	Trips []error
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
	facts := newFacts(&wake)
	for i, pane := range wake.Panes {
		writePane(&ws.panes, pane, &facts)
		if ws.panes.Overflowed() {
			return &kernel.LimitError{Limit: kernel.LimitRendered, Max: wake.MaxBytes, Place: fmt.Sprintf("panes[%d]", i)}
		}
	}
	return ctx.Err()
}

func (ws *Workspace) draftKeyframe() { ws.draft.Buf = append(ws.draft.Buf[:0], ws.complete.Buf...) }

// draftDelta writes a delta of the changes. If there can be none, it writes a keyframe and says why.
func (ws *Workspace) draftDelta(changes *change, wake *Wake) (reason Reason, detail string) {
	ws.draft.Reset(len(ws.complete.Buf) - 1)
	ws.draft.Text(notation.DeltaLead)
	switch {
	case changes.action == replace:
		reason, detail = StructuralChange, firstUnlikeSection(changes.held, changes.node)
	case wake.Encoding == Compact:
		ws.compact.write(&ws.draft, changes)
	default:
		reason, detail = writeFields(&ws.draft, changes, make(notation.Anchor, 0, 8))
	}
	switch delta, complete := ws.draft.Buf, ws.complete.Buf; {
	case reason != NoReason:
	case ws.draft.Overflowed() || wake.IsCheaper != nil && !wake.IsCheaper(delta, complete):
		reason = NotSmaller
	case len(wake.Secrets) > 0 && (quotesSecret(delta, complete, wake.Secrets) || editsSecret(changes, complete, wake.Secrets)):
		reason = StructuralChange
	}
	if reason != NoReason {
		ws.draftKeyframe()
	}
	return reason, detail
}

func firstUnlikeSection(held, current *notation.Node) string {
	if held.Text != current.Text {
		return "" // the remarks have changed
	}
	for i := range current.Members {
		if i == len(held.Members) || held.Members[i].Name != current.Members[i].Name {
			return current.Members[i].Name
		}
	}
	return held.Members[len(current.Members)].Name
}
