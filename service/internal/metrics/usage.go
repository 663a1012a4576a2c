package metrics

import (
	"errors"
	"time"

	"github.com/kernelframe/kernelframe"
	"github.com/kernelframe/kernelframe/encoder"
	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/guards"
)

// What is counted of each caller's frames. A frame is a keyframe or a delta, and may be any of the rest.
const (
	keyframes = iota
	deltas
	wasted    // keyframes sent because the caller had not kept its frames
	unproven  // deltas sent on the caller's word, with neither a transcript nor holds
	resumed   // frames that went on from another stream's
	transient // frames that are not kept
	sentTokens
	wastedTokens
	misses  // the first of three, in the API's order
	tallies = misses + 3
)

// Usage adds up one stream, in its caller's series and the server's too.
type Usage struct {
	metrics *Metrics
	caller  *caller
	totals  [tallies]int
	full    int // the tokens of its complete kernels
}

// NewUsage starts counting a stream.
func (m *Metrics) NewUsage(caller string) Usage { return Usage{metrics: m, caller: m.caller(caller)} }

// Count adds the frame that answered a request, and took so long to make.
func (u *Usage) Count(request *pb.FrameStreamRequest, frame *kernelframe.Frame, took time.Duration) {
	sent, full, miss := frame.Tokens.KernelSent, frame.Tokens.KernelFull, request.GetMiss()
	// A stream's first keyframe is waste only if the messages had frames that it could not use.
	othersFrames := miss == pb.Miss_MISS_FRAME_MISSING || miss == pb.Miss_MISS_FOREIGN_FRAME || len(request.GetTranscript().GetFrames()) > 0
	isWaste := !frame.Transient && (frame.Reason == encoder.NotHeld || frame.Reason == encoder.Open && othersFrames)
	add := func(tally, amount int, applies bool) {
		if applies {
			u.totals[tally] += amount
			u.caller.counters[tally].Add(float64(amount))
		}
	}
	add(keyframes, 1, !frame.IsDelta())
	add(deltas, 1, frame.IsDelta())
	add(wasted, 1, isWaste)
	add(unproven, 1, frame.IsDelta() && request.Holds == nil && request.GetTranscript() == nil)
	add(resumed, 1, frame.Resumed)
	add(transient, 1, frame.Transient)
	add(sentTokens, sent, true)
	add(wastedTokens, sent, isWaste)
	add(misses+int(miss-pb.Miss_MISS_NO_KEYFRAME), 1, pb.Miss_MISS_NO_KEYFRAME <= miss && miss <= pb.Miss_MISS_FOREIGN_FRAME)
	u.full += full

	m, reason := u.metrics, frame.Reason
	if reason == encoder.Open && frame.Transient {
		reason = encoder.StatelessRedraw // it was asked for, and says nothing of how deltas are doing
	}
	m.frames[reason].Inc()
	m.tokensSent.Add(float64(sent))
	m.tokensFull.Add(float64(full))
	m.duration.Observe(took.Seconds())
	if frame.IsDelta() {
		m.deltaRatio.Observe(float64(sent) / float64(full))
	}
}

// CountTrip counts a guard's refusal.
func (m *Metrics) CountTrip(err error) {
	if trip, ok := errors.AsType[*guards.Error](err); ok {
		m.trips.WithLabelValues(string(trip.Guard)).Inc()
	}
}

// LogFields returns the stream's totals, as keys and values.
func (u *Usage) LogFields() []any {
	return []any{
		"keyframes", u.totals[keyframes], "deltas", u.totals[deltas], "wasted_keyframes", u.totals[wasted], "unproven_deltas", u.totals[unproven],
		"resumed", u.totals[resumed], "transient", u.totals[transient], "tokens_sent", u.totals[sentTokens], "tokens_full", u.full,
	}
}
