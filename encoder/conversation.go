package encoder

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"

	"github.com/kernelframe/kernelframe/guards"
	"github.com/kernelframe/kernelframe/internal/notation"
)

// Conversation is what one reader holds. The zero Conversation is a new one.
type Conversation struct {
	// The next delta is taken from the guards' copy, which was proven equal to the last kept kernel.
	held   guards.Copy
	digest string // of that kernel, or "" if it came from a transcript
	chain  chain
	opened bool
	// keyframeBytes is the size of the kept keyframe, which the copy's names and values point into.
	keyframeBytes int
	kept          size

	history    history
	checkpoint checkpoint
	// keptPoint is the checkpoint as it was at the last kept frame, and before is the chain that led to
	// that frame. Should it never reach the model, the conversation goes back to them.
	before    chain
	keptPoint checkpoint
}

// size is that of a copy: its nodes, and at most so much text that deltas have brought.
type size struct{ nodes, bytes int }

// Size returns the nodes that the conversation keeps between frames, and its other bytes.
func (c *Conversation) Size() (nodes, bytes int) {
	return c.kept.nodes, c.keyframeBytes + c.kept.bytes + c.checkpoint.memory() + c.keptPoint.memory()
}

// chain stands for the kept frames: a keyframe's block and its deltas'.
type chain struct {
	hash   uint64
	deltas int
}

// then returns the chain with one more block. An empty delta leaves the hash alone, since a caller
// may drop it.
func (c chain) then(block string) chain {
	switch {
	case guards.IsKeyframe(block):
		return chain{hash: notation.HashName(0, block)}
	case block != notation.DeltaLead:
		c.hash = notation.HashName(c.hash, block)
	}
	return chain{c.hash, c.deltas + 1}
}

// Next makes the conversation's next frame. The caller must deliver it, or say at the next wake what
// the reader holds.
func (c *Conversation) Next(ctx context.Context, ws *Workspace, wake Wake) (Frame, error) {
	if err := ws.render(ctx, wake); err != nil {
		return Frame{}, err
	}
	frame := Frame{Complete: ws.complete.Buf, Digest: digestOf(ws.complete.Buf)}
	if frame.Reason = c.findBase(ctx, ws, &wake, &frame); frame.Reason != NoReason {
		ws.draftKeyframe()
	} else if wake.Checkpoints != nil {
		c.draftCheckpointed(ws, &wake, &frame)
	} else {
		changes := ws.differ.diffRoot(c.held.Kernel(), wake.Kernel, wake.Encoding)
		frame.Reason, frame.Detail = ws.draftDelta(&changes, &wake)
	}
	if err := ctx.Err(); err != nil {
		*c = Conversation{} // the copy may be a transcript's, and not yet judged
		return Frame{}, err
	}
	if wake.Plan != nil {
		c.choose(ws, wake.Plan, &frame)
	}
	if err := c.check(ws, &wake, &frame); err != nil {
		if frame.Transient = false; frame.Reason == NoReason {
			frame.Reason = GuardTripped
		}
		ws.draftKeyframe()
		if err := c.check(ws, &wake, &frame); err != nil {
			return Frame{Trips: frame.Trips}, fmt.Errorf("no keyframe could be proven: %w", err)
		}
	}
	if c.opened, c.history.age = true, c.history.age+1; !frame.Transient {
		c.keep(&frame)
		c.kept = size{wake.Cells, len(frame.Complete)}
	}
	frame.Transient = frame.Transient || wake.Stateless
	return frame, nil
}

func digestOf(complete []byte) string {
	sum := sha256.Sum256(complete)
	return hex.EncodeToString(sum[:])
}

func (c *Conversation) keep(frame *Frame) {
	c.before, c.keptPoint = c.chain, c.checkpoint
	c.digest, c.chain, c.checkpoint = frame.Digest, c.chain.then(frame.Text[:len(frame.Block)]), checkpoint{}
	if frame.Reason != NoReason {
		c.keyframeBytes = len(frame.Text)
	}
}

// findBase makes c.held the kernel that the reader holds, or says why there can be no delta.
func (c *Conversation) findBase(ctx context.Context, ws *Workspace, wake *Wake, frame *Frame) Reason {
	isHeld := c.held.Kernel() != nil && (wake.Holds == nil || *wake.Holds != "" && *wake.Holds == c.digest)
	if wake.Transcript != nil && !wake.Stateless && (!c.opened || !wake.OptionsChanged) {
		isHeld, frame.Resumed = c.follow(ctx, ws, wake)
	}
	if wake.OptionsChanged {
		c.checkpoint = checkpoint{unknown: c.checkpoint.unknown} // what was shown may now be hidden
	}
	switch {
	case !c.opened && !frame.Resumed:
		return Open
	case wake.Stateless:
		return StatelessRedraw
	case c.opened && wake.OptionsChanged:
		return OptionsChanged
	case frame.Resumed && wake.Hides != nil && wake.Hides(c.held.Kernel()):
		return OptionsChanged // a delta would point at rows by their old values
	case !isHeld:
		c.history.restart()
		return NotHeld
	case wake.RefreshAfter > 0 && c.chain.deltas >= wake.RefreshAfter:
		return Refresh
	}
	return NoReason
}

// follow compares the transcript with the kept frames. If it differs and may be resumed, it takes
// their place.
func (c *Conversation) follow(ctx context.Context, ws *Workspace, wake *Wake) (isHeld, resumed bool) {
	frames := wake.Transcript.Frames
	start := len(frames) - 1
	for start > 0 && !guards.IsKeyframe(frames[start]) {
		start--
	}
	if start < 0 || !guards.IsKeyframe(frames[start]) {
		return false, false
	}
	blocks, given, bytes := slices.Clone(frames[start:]), chain{}, 0
	for i := range blocks {
		blocks[i] = guards.BlockOf(blocks[i])
		given, bytes = given.then(blocks[i]), bytes+len(blocks[i])
	}
	if c.held.Kernel() != nil && given.hash == c.chain.hash {
		c.chain = given
		return true, false
	}
	if !wake.Resume {
		return false, false
	}
	ws.reader.Compose(ctx, &c.held, blocks, wake.Limits.Depth, wake.Limits.Cells)
	if c.checkpoint = (checkpoint{unknown: true}); c.opened && given.hash == c.before.hash {
		c.checkpoint = c.keptPoint
	}
	c.digest, c.chain, c.keyframeBytes = "", given, len(frames[start])+1
	c.before, c.keptPoint = chain{}, checkpoint{}
	if c.held.Kernel() == nil {
		return false, false
	}
	c.kept = size{notation.Count(c.held.Kernel()), bytes}
	return true, true
}

// draftCheckpointed drafts a frame from the kept kernel, and decides whether it is to be kept too.
func (c *Conversation) draftCheckpointed(ws *Workspace, wake *Wake, frame *Frame) {
	point := &c.checkpoint
	changes := ws.differ.diffRoot(c.held.Kernel(), wake.Kernel, wake.Encoding)
	if changes.action != replace {
		point.bytes += point.shown.record(&changes)
		point.shown.restate(&changes)
	}
	if frame.Reason, frame.Detail = ws.draftDelta(&changes, wake); frame.Reason != NoReason && frame.Reason != NotSmaller {
		return
	}
	left, unseen := c.history.left(), 0
	if wake.Plan != nil {
		left, unseen = wake.Plan.TurnsLeft, wake.Plan.TurnsSinceKept
	}
	keep := point.worthKeeping(&changes, &c.keptPoint, left, unseen, wake.Checkpoints) || point.bytes > mostShown(len(frame.Complete))
	if point.unknown && wake.Plan == nil {
		// There is no telling how long the deltas have been repeating themselves. Keeping one in eight,
		// by the digest, bounds that without any memory.
		keep = frame.Digest[0] < '2' && len(ws.draft.Buf) > 2*len(notation.DeltaLead)
	}
	frame.Transient, point.unknown = !keep, false
}

// mostShown bounds the memory for what was shown, beside a kernel of so many bytes.
func mostShown(complete int) int { return 64<<10 + 64*complete }

// check adds the panes to the drafted block, and gives frame the text only if the guards pass it. A
// transient frame is read into a copy of what is kept.
func (c *Conversation) check(ws *Workspace, wake *Wake, frame *Frame) error {
	block := len(ws.draft.Buf)
	ws.draft.Buf = append(ws.draft.Buf, ws.panes.Buf...)
	if sabotage != nil {
		ws.draft.Buf = sabotage(ws.draft.Buf)
	}
	text, held := string(ws.draft.Buf), &c.held
	if frame.Transient {
		held = c.held.Fork()
	}
	if err := ws.reader.Check(held, text, guards.Truth{Kernel: wake.Kernel, Complete: ws.complete.Buf, Panes: wake.Panes}); err != nil {
		frame.Trips = append(frame.Trips, err)
		return err
	}
	frame.Text, frame.Bytes, frame.Block = text, ws.draft.Buf, ws.draft.Buf[:block]
	return nil
}
