package prompt

import (
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"github.com/kernelframe/kernelframe/kernel"
)

// Memory is what a conversation has learnt. It holds no state and no message. Its fields are exported only so that
// it can be encoded, and may change in any release: an old one that no longer fits is a dearer turn at worst.
type Memory struct {
	Turns int
	At    time.Time     // of the last turn
	Gap   time.Duration // before it
	Asked uint64        // the hash of the model's name, to which Seen belongs
	Seen  seen

	Recent, Overall pace
	Moves           float64 // the share of turns at which the start of the prompt changed
	Unread          float64 // the share at which a warm cache gave none of the history
	SystemUnread    float64 // likewise, of the system prompt
	Lasts           time.Duration
	Run, LastRun    int // turns with a warm cache
	Start           uint64
	StartLength     int // the replies that Start covers
	Lifetime        lifetime
	WasReusable     bool // the last request's history was offered to the cache, and has not moved
	Wrote           bool // the provider bills for writing to its cache

	Churned            int  // turns in a row at which a keyframe alone would have been cheaper
	RedrawFor, Redrawn int  // turns of keyframes alone: still to come, and in all
	LeftOut            bool // the last request had none of the stored frames

	HasBound      bool // a model that binds its reasoning has served the thread, and may again
	VanishedAt    int  // the last reply whose frame was sent and not stored, counting from 1
	HasServerTool bool // in the request that began Anthropic's thread

	Sent, Answered     chain
	Keyframe           uint64 // the hash of the last one that was kept
	Misses             int
	Appended, TakenOut transient // by the last Append

	JSONBytes, JSONTokens int // of a recent state
	MeanJSON              float64
	ByHand                [anHour + 1]float64 // what the history would have cost so far, had it always been marked in one way
	Quote                 quote
}

// transient is a frame that Append leaves in the messages for one request.
type transient struct {
	Text    uint64 // its hash
	Follows int    // so many kept frames
}

// seen is what responses have shown of the model.
type seen struct {
	Model, Host       string
	Claude, Truncates bool
}

// chain is the frames that a provider keeps under a response's id. Sizes are in tokens.
type chain struct {
	ID                                            uint64 // a hash
	Digest                                        string
	Deltas, DeltaTokens, FrameTokens, PromptsJSON int
}

var memoryFormat = json.JoinOptions(json.OmitZeroStructFields(true), jsonv1.FormatDurationAsNano(true))

// Encode returns the memory as opaque bytes.
func (m *Memory) Encode() []byte {
	data, err := json.Marshal(m, memoryFormat)
	if err != nil { // a figure is not finite, and then the memory is better lost
		return []byte("{}")
	}
	return data
}

// DecodeMemory takes what Encode gave, or nothing.
func DecodeMemory(data []byte) (m Memory, err error) {
	const most = 8 << 10
	if len(data) > most || len(data) > 0 && json.Unmarshal(data, &m, memoryFormat) != nil {
		return Memory{}, &kernel.InputError{Place: "memory", Problem: "is not what a response gave"}
	}
	return m, nil
}

// remember notes what this turn's request holds, for Observe and for the next turn.
func (w *work) remember(how outcome, isPassing bool) {
	m, h, frame := &w.memory, w.history, w.Frame
	sent := 0
	if how.isPlaced() {
		sent = frame.Tokens.KernelSent
	}
	q := quote{
		Model: w.model.family, Prices: w.model.prices(w.c.Options), Least: w.model.Least,
		IsHourly: w.outlook.lifetime == anHour, IsWarm: !w.outlook.isCold && m.Turns > 1, IsOpaque: h.isOpaque,
		IsExact: w.model.marker != "" && !w.call.NoMarkers,
		System:  h.system, Reusable: h.system + h.words - h.fresh, JSON: w.tokensAsJSON(), Hindsight: w.outlook.hindsight,
	}
	if !w.call.NoLegend || w.settings.system.hasLegend || slices.ContainsFunc(w.kept.messages, func(m *message) bool { return m.hasLegend }) {
		q.Legend = legendTokens
	}
	if w.shortenLegend(w.Send) {
		const saved = legendTokens - briefLegendTokens
		h.system, q.System, q.Reusable, q.Legend = h.system-saved, q.System-saved, q.Reusable-saved, briefLegendTokens
	}
	m.WasReusable = m.WasReusable && q.Legend == m.Quote.Legend
	if q.Old = h.frames; w.replacesFrames {
		q.Old, q.Rewritten = 0, w.rewritten(0)
		q.Reusable -= q.Rewritten
	}
	if q.Kept = sent; isPassing {
		q.Kept, q.Passing = 0, sent
	}
	q.Reusable += q.Old
	q.Whole = h.system + h.words + q.Old + sent
	m.MeanJSON += (float64(q.JSON) - m.MeanJSON) / float64(max(1, min(m.Turns, h.replies+1)))
	isAppended := w.model.Binds || w.model.mayBind && !w.canLeaveOut && !w.clearAt
	if q.IsAppended = isAppended && !w.clearAt || w.settings.keepsAll; q.IsAppended {
		q.OldJSON = int(m.MeanJSON * float64(h.replies))
	}

	next := chain{Deltas: w.deltasHeld(), DeltaTokens: w.held.deltaTokens + w.chain.DeltaTokens, FrameTokens: q.Old + sent, PromptsJSON: q.OldJSON + q.JSON}
	if q.IsUnseen = w.settings.isContinued; q.IsUnseen {
		q.Old, q.OldJSON = q.Old+m.Sent.FrameTokens, m.Sent.PromptsJSON
		next.FrameTokens, next.PromptsJSON = q.Old+sent, q.OldJSON+q.JSON
	}
	if sent > 0 && frame.IsDelta() {
		next.Deltas, next.DeltaTokens = next.Deltas+1, next.DeltaTokens+sent
	} else if sent > 0 {
		next.Deltas, next.DeltaTokens = 0, 0
	}
	if how != stale {
		next.Digest = frame.Digest
	}
	m.Sent, m.Quote, m.Lifetime = next, q, w.outlook.lifetime
	m.LeftOut = w.replacesFrames && frame.Transient && h.hasFrames
	// What is not tried cannot be observed, so doubts fade until it is tried again.
	if m.Lifetime == unmarked {
		m.Unread, m.SystemUnread = m.Unread*0.97, m.SystemUnread*0.98
	}
}
