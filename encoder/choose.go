package encoder

import "github.com/kernelframe/kernelframe/internal/notation"

// Plan lets a caller that knows the provider's cache decide what is sent and kept. It cannot make a frame wrong:
// it can only ask for a keyframe in a delta's place, and the guards check whatever it chooses.
type Plan struct {
	Resume bool
	// Prices, if it is not nil, has a delta weighed as under the checkpointed policy, for a cache that lasts
	// TurnsLeft more turns. TurnsSinceKept stands in for the turns that a resumed conversation has not seen.
	Prices         *Prices
	TurnsLeft      float64
	TurnsSinceKept int
	Choose         func(Draft) Choice
}

// Draft is the frame that would be sent with no plan.
type Draft struct {
	Reason               Reason
	Bytes, KeyframeBytes int
	IsEmpty              bool // it is a delta in which nothing moves
	PaysToKeep           bool
}

// Choice is what to make of a draft.
type Choice struct {
	Keyframe Reason // if it is set, a keyframe is sent for that reason
	Keep     bool
}

func (c *Conversation) choose(ws *Workspace, plan *Plan, frame *Frame) {
	choice := plan.Choose(Draft{
		Reason: frame.Reason, Bytes: len(ws.draft.Buf), KeyframeBytes: len(ws.complete.Buf),
		IsEmpty: string(ws.draft.Buf) == notation.DeltaLead, PaysToKeep: !frame.Transient,
	})
	if !choice.Keep && frame.Reason != NoReason && frame.Reason <= NotHeld {
		*c = Conversation{} // what it held is no base for a delta, and this keyframe will not take its place
	}
	if frame.Transient = !choice.Keep; choice.Keyframe != NoReason && (frame.Reason == NoReason || frame.Reason > Open) {
		frame.Reason, frame.Detail = choice.Keyframe, ""
		ws.draftKeyframe()
	}
}
