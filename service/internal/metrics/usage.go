package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/kernelframe/kernelframe"
	"github.com/kernelframe/kernelframe/encoder"
	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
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
	missNoKeyframe
	missFrameMissing
	missForeignFrame
	tallies
)

// series has each tally's metric, less the prefix, and the value of its second label.
var series = [tallies]struct{ metric, value string }{
	keyframes: {"frames_total", "keyframe"}, deltas: {"frames_total", "delta"},
	wasted: {"frame_traits_total", "wasted"}, unproven: {"frame_traits_total", "unproven"},
	resumed: {"frame_traits_total", "resumed"}, transient: {"frame_traits_total", "transient"},
	sentTokens: {"tokens_total", "sent"}, wastedTokens: {"tokens_total", "wasted"},
	missNoKeyframe: {"misses_total", "no_keyframe"}, missFrameMissing: {"misses_total", "frame_missing"}, missForeignFrame: {"misses_total", "foreign_frame"},
}

func newUsageVectors(counters func(name, help string, labels ...string) *prometheus.CounterVec) map[string]*prometheus.CounterVec {
	vectors := map[string]*prometheus.CounterVec{}
	for _, v := range [][3]string{
		{"frames_total", "kind", "A caller's frames."},
		{"frame_traits_total", "trait", "A caller's frames that were wasted keyframes, unproven deltas, resumed or transient."},
		{"tokens_total", "form", "A caller's kernel tokens: all that were sent, and those in wasted keyframes."},
		{"misses_total", "miss", "Why a caller's client found that the model did not hold its frames."},
	} {
		vectors[v[0]] = counters("caller_"+v[0], v[2], "caller", v[1])
	}
	return vectors
}

// Usage adds up one stream, in its caller's series too.
type Usage struct {
	counters *[tallies]prometheus.Counter
	totals   [tallies]float64
	full     float64 // the tokens of its complete kernels
}

// NewUsage starts counting a stream.
func (m *Metrics) NewUsage(caller string) Usage { return Usage{counters: m.Callers.countersOf(caller)} }

func (u *Usage) add(tally int, amount float64) {
	u.totals[tally] += amount
	u.counters[tally].Add(amount)
}

func (u *Usage) addIf(holds bool, tally int) {
	if holds {
		u.add(tally, 1)
	}
}

// Count adds the frame that answered a request.
func (u *Usage) Count(request *pb.FrameStreamRequest, frame *kernelframe.Frame) {
	sent, miss := float64(frame.Tokens.KernelSent), request.GetMiss()
	u.addIf(frame.IsDelta(), deltas)
	u.addIf(!frame.IsDelta(), keyframes)
	u.addIf(frame.IsDelta() && request.Holds == nil && request.GetTranscript() == nil, unproven)
	u.addIf(frame.Resumed, resumed)
	u.addIf(frame.Transient, transient)
	u.addIf(pb.Miss_MISS_NO_KEYFRAME <= miss && miss <= pb.Miss_MISS_FOREIGN_FRAME, missNoKeyframe+int(miss-pb.Miss_MISS_NO_KEYFRAME))
	u.add(sentTokens, sent)
	u.full += float64(frame.Tokens.KernelFull)

	// A stream's first keyframe is waste only if the messages had frames that it could not use.
	othersFrames := miss == pb.Miss_MISS_FRAME_MISSING || miss == pb.Miss_MISS_FOREIGN_FRAME || len(request.GetTranscript().GetFrames()) > 0
	if !frame.Transient && (frame.Reason == encoder.NotHeld || frame.Reason == encoder.Open && othersFrames) {
		u.add(wasted, 1)
		u.add(wastedTokens, sent)
	}
}

// LogFields returns the stream's totals, as keys and values.
func (u *Usage) LogFields() []any {
	total := func(tally int) int { return int(u.totals[tally]) }
	return []any{
		"keyframes", total(keyframes), "deltas", total(deltas), "wasted_keyframes", total(wasted), "unproven_deltas", total(unproven),
		"resumed", total(resumed), "transient", total(transient), "tokens_sent", total(sentTokens), "tokens_full", int(u.full),
	}
}
