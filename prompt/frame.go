package prompt

import (
	"cmp"
	"context"
	"slices"

	"github.com/kernelframe/kernelframe"
	"github.com/kernelframe/kernelframe/encoder"
)

// makeFrame has the session make the frame that choose wants, from the frames that the model holds.
func (w *work) makeFrame(ctx context.Context, choose func(encoder.Draft) encoder.Choice) (err error) {
	c, wake, held := w.c, w.call.Wake, scan(w.kept.messages)
	w.held, w.redraws = held, w.redraws || w.policy == kernelframe.StatelessRedraw || w.model.truncates
	wake.Holds, wake.Transcript = nil, &kernelframe.Transcript{Frames: held.blocks}
	if w.redraws && w.canVanish {
		wake.Transcript.Frames = nil
	} else if w.chain.Digest != "" {
		wake.Holds, wake.Transcript = &w.chain.Digest, nil
	}
	wake.Plan = &encoder.Plan{Resume: w.resume, TurnsLeft: w.outlook.turnsLeft, TurnsSinceKept: held.sinceKept}
	wake.Plan.Choose = func(draft encoder.Draft) encoder.Choice {
		w.isUnchanged = draft.IsEmpty
		return choose(draft)
	}
	if w.canVanish && !w.redraws && (w.policy == kernelframe.Checkpointed || w.plans) {
		wake.Plan.Prices = &w.outlook.Prices
	}
	c.session.Options, c.session.Limits = c.Options, c.Limits
	c.session.Options.Policy, c.session.Options.RefreshAfter = kernelframe.ConversationCached, kernelframe.Never
	if w.Frame, err = c.session.Next(ctx, wake); err != nil {
		return err
	}
	if !w.redraws {
		w.noteMiss()
	}
	if block := hashOf(blockOf(w.Frame.Text)); !w.Frame.Transient && w.Frame.IsDelta() && c.issued != nil && len(c.issued) < MaxMessages {
		c.issued[block] = true
	} else if !w.Frame.Transient && !w.Frame.IsDelta() {
		c.issued, w.memory.Keyframe = map[uint64]bool{block: true}, block
	}
	return nil
}

// chooseByPolicy does what FrameStream would, except that no frame vanishes where none may.
func (w *work) chooseByPolicy(draft encoder.Draft) encoder.Choice {
	switch after := cmp.Or(w.c.Options.RefreshAfter, encoder.DefaultRefreshAfter); {
	case w.redraws:
		return encoder.Choice{Keyframe: encoder.StatelessRedraw, Keep: !w.canVanish}
	case draft.Reason == encoder.NoReason && after > 0 && w.deltasHeld() >= after:
		return encoder.Choice{Keyframe: encoder.Refresh, Keep: true}
	}
	return encoder.Choice{Keep: draft.PaysToKeep}
}

func (w *work) deltasHeld() int { return max(len(w.held.blocks)-1, w.chain.Deltas) }

// noteMiss says why a frame that could have been a delta is not, and warns if that keeps happening.
func (w *work) noteMiss() {
	reason, blocks := w.Frame.Reason, w.held.blocks
	isOwn := len(blocks) > 0 && hashOf(blocks[0]) == w.memory.Keyframe
	switch {
	case reason != encoder.Open && reason != encoder.NotHeld, reason == encoder.Open && isOwn && !w.resume:
		w.memory.Misses = 0
		return
	case w.held.miss != "":
		w.Miss = w.held.miss
	case w.memory.Keyframe == 0 && !w.resume:
		w.Miss = NoKeyframe
	case slices.ContainsFunc(blocks, func(block string) bool { return !w.c.issued[hashOf(block)] }):
		w.Miss = ForeignFrame
	default:
		w.Miss = FrameMissing
	}
	cause, advice := "not_kept", "earlier frames go missing from the messages, or are changed; keep every frame that is not transient, unchanged"
	if w.held.miss == ForeignFrame {
		cause, advice = "unknown_shape", "a frame, or text like one, stands where no frame counts; put each frame at the start of a user or system message"
	} else if len(blocks) > 0 && w.Miss != FrameMissing && !w.resume {
		cause, advice = "other_process", "the messages hold frames that another process or conversation wrote; set the option resume"
	} else if w.settings.isContinued {
		cause, advice = "unseen_chain", "the provider keeps the history, and nothing shows which frames it has; pass each whole response to observe"
	}
	const inARow = 3
	advice = "keyframes keep taking the place of deltas: " + advice
	if w.memory.Keyframe != 0 {
		if w.memory.Misses++; w.memory.Misses >= inARow {
			w.warn(cause, advice)
		}
		if w.memory.Misses > 2*inARow && w.memory.Misses%2 == 0 { // storing is a loss. It takes two turns to try it again
			w.memory.RedrawFor = redrawTurns
		}
	} else if cause != "not_kept" { // each turn may have a new conversation, so the client has to count
		w.Warnings = append(w.Warnings, Warning{cause, advice, inARow})
	}
}

// Warning is advice for a log. It quotes no state. Log each cause once, when After of its warnings have come.
type Warning struct {
	Cause, Message string
	After          int
}

func (w *work) warn(cause, message string) {
	w.Warnings = append(w.Warnings, Warning{cause, message, 1})
}
