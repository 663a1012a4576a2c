package prompt

import "github.com/kernelframe/kernelframe/encoder"

const (
	// A state that changes too much for deltas is sent whole for so many turns, and then tried again.
	redrawTurns = 24
	// loadRate is how quickly Memory.Load follows the latest turn.
	loadRate = 0.35
	// Rewriting the cache is a sure loss for a gain that is only expected, so it must promise this many times as much.
	margin = 1.5
)

// chooseCheapest is the policy auto. It weighs the draft against a keyframe that replaces all stored frames.
func (w *work) chooseCheapest(draft encoder.Draft) encoder.Choice {
	if w.redraws {
		w.memory.RedrawFor, w.memory.Load = max(w.memory.RedrawFor-1, 0), 0
		return w.chooseByPolicy(draft)
	}
	h, o := w.history, w.outlook
	perByte := 1.0 / 3
	if len(w.held.holding) > 0 {
		keyframe := w.kept.messages[w.held.holding[0]].marks[0]
		perByte = min(1, float64(keyframe.tokens)/float64(len(keyframe.block)+1))
	}
	sent, whole, stored := perByte*float64(draft.Bytes), perByte*float64(draft.KeyframeBytes), float64(h.frames)
	rewrite := o.Write - o.Read // what a cached token costs once something before it has changed
	lost := rewrite * float64(w.rewritten())
	isKeyframe := draft.Reason != encoder.NoReason
	choice := encoder.Choice{Keep: draft.PaysToKeep}

	if w.canLeaveOut && h.hasFrames && w.held.miss == "" && !o.isCold {
		// Load is what the state costs at each turn, over what a keyframe alone would.
		w.memory.Load += loadRate * ((o.Read*stored+sent)/whole - w.memory.Load)
		if sent > whole/2 && (w.memory.Load-1)*whole*o.turnsLeft > lost && w.memory.Load > 1 {
			w.redraws, w.memory.RedrawFor = true, redrawTurns
			return w.chooseByPolicy(draft)
		}
	}
	if !isKeyframe && !draft.IsEmpty && w.needsRefresh(whole) {
		choice, isKeyframe = encoder.Choice{Keyframe: encoder.Refresh, Keep: true}, true
	}
	if !w.canLeaveOut || !h.hasFrames {
		return choice
	}
	excess := stored - whole - supersedingTokens
	switch {
	case w.memory.LeftOut, draft.Reason == encoder.OptionsChanged && len(w.c.Options.Redact) > 0:
		w.replacesFrames = true
	case o.isCold:
		w.replacesFrames = isKeyframe || excess+sent > whole/20
	case isKeyframe && choice.Keep:
		w.replacesFrames = o.Read*stored*o.turnsLeft > margin*lost
	case !draft.IsEmpty:
		// It must pay within the life of the cache. And as a new keyframe costs the same whenever it is sent, it waits
		// until reading the excess has cost as much.
		newKeyframe := o.Write*whole - sent
		w.replacesFrames = o.Read*excess*o.turnsLeft > margin*lost+newKeyframe && o.Read*excess*float64(w.held.sinceKeyframe)/2 > newKeyframe
	}
	if w.replacesFrames && draft.Reason == encoder.NoReason {
		choice.Keyframe = encoder.Refresh
	}
	choice.Keep = choice.Keep || w.replacesFrames
	return choice
}

// needsRefresh is for the reader's sake, so it counts what there is to follow. A number that the user gave is obeyed.
func (w *work) needsRefresh(keyframeTokens float64) bool {
	if after := w.c.Options.RefreshAfter; after != 0 {
		return after > 0 && w.deltasHeld() >= after
	}
	return w.deltasHeld() >= encoder.DefaultRefreshAfter && float64(w.held.deltaTokens+w.chain.DeltaTokens) > keyframeTokens
}

// rewritten returns the cached tokens, other than frames, that leaving the stored frames out makes the provider bill anew.
func (w *work) rewritten() int {
	switch h := w.history; {
	case w.outlook.isCold || w.memory.LeftOut || !h.hasFrames:
		return 0
	case w.model.marker != "" && w.held.sinceKeyframe > 1: // no marker finds so old an entry
		return h.words - h.fresh
	default:
		return h.afterOne
	}
}
