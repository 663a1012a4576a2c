package recall

import (
	"context"
	"math/rand/v2"

	"google.golang.org/protobuf/proto"

	"github.com/kernelframe/kernelframe/cmd/framectl/internal/replay"
	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/internal/notation"
	"github.com/kernelframe/kernelframe/kernel"
)

// survey is one pass over the trace, from which the stretches to ask about are chosen.
type survey struct {
	wakes    []surveyedWake
	everSeen map[string]bool // row names
}

type surveyedWake struct {
	request *pb.FrameStreamRequest // its state, and the options in force
	// deltas is how many compact deltas in a row, with no refresh, end at this wake.
	deltas int
	// fields and unknowns count the fields by the wakes since they took their value, up to maxK.
	fields, unknowns [maxK + 1]int32
	removed          int // rows, since the wake before
	used, ends       bool
}

// stretch is the wakes of one conversation: a keyframe, then span deltas that end at last.
type stretch struct{ last, span int }

func (s stretch) first() int { return s.last - s.span }

// recorder keeps the last request that a source gave.
type recorder struct {
	replay.Source
	last *pb.FrameStreamRequest
}

func (r *recorder) NextRequest() (*pb.FrameStreamRequest, error) {
	request, err := r.Source.NextRequest()
	if err != nil {
		return nil, err
	}
	// Panes would restate the facts that are asked about, and holds would force keyframes.
	r.last = &pb.FrameStreamRequest{State: request.GetState(), Options: request.GetOptions()}
	return r.last, nil
}

func takeSurvey(ctx context.Context, service pb.FrameServiceClient, trace replay.Source, given *pb.Options) (*survey, error) {
	options := Compact.options(given)
	options.RefreshAfter = proto.Uint32(0)
	var (
		s       = &survey{everSeen: map[string]bool{}}
		source  = &recorder{Source: trace}
		builder kernel.Builder
		held    ages
		before  = &state{}
	)
	return s, replay.Run(ctx, service, source, options, func(response *pb.FrameStreamResponse) error {
		wake := surveyedWake{request: source.last}
		if wake.request.GetOptions() == nil {
			wake.request.Options = s.wakes[len(s.wakes)-1].request.GetOptions()
		}
		if response.GetKind() == pb.FrameKind_FRAME_KIND_DELTA {
			wake.deltas = s.wakes[len(s.wakes)-1].deltas + 1
		}
		now, err := readState(&builder, wake.request)
		if err != nil {
			return trace.Errorf("%w", err)
		}
		held = held.after(now)
		wake.count(held, before, now)
		for _, c := range now.collections {
			for _, r := range c.rows {
				s.everSeen[r.name] = true
			}
		}
		s.wakes, before = append(s.wakes, wake), now
		return nil
	})
}

func (w *surveyedWake) count(held ages, before, now *state) {
	for f, age := range held {
		if f.text == notation.Unknown {
			w.unknowns[min(age, maxK)]++
		} else if isAskable(f) {
			w.fields[min(age, maxK)]++
		}
	}
	for _, c := range before.collections {
		for _, r := range c.rows {
			if now.lacksRow(c.anchor, r.name) {
				w.removed++
			}
		}
	}
}

// choose picks a stretch that opens k wakes before its end, and has many of the questions still
// wanted. It passes over those in which the compact arm has a second keyframe, which would resend the
// fields, and overlaps earlier stretches only when it must.
func (s *survey) choose(k Topic, wanted *byTopic, random *rand.Rand) (best stretch, found bool) {
	const overlapping = 1e-6
	var bestScore float64
	for last := range s.wakes {
		option := stretch{last, int(k)}
		if wake := &s.wakes[last]; wake.deltas < option.span || wake.ends {
			continue
		}
		score := s.worth(option, wanted) * (1 + random.Float64()/8) // so that seeds differ in their stretches too
		for i := option.first(); i <= last; i++ {
			if s.wakes[i].used {
				score *= overlapping
				break
			}
		}
		if score > bestScore {
			best, bestScore, found = option, score, true
		}
	}
	if found {
		s.wakes[best.last].ends = true
		for i := best.first(); i <= best.last; i++ {
			s.wakes[i].used = true
		}
	}
	return best, found
}

// worth estimates how many wanted questions a stretch has. It is 0 if it has none at its own span.
func (s *survey) worth(option stretch, wanted *byTopic) float64 {
	end := &s.wakes[option.last]
	var supply byTopic
	for age := range maxK + 1 {
		supply[topicOfAge(min(age, option.span))] += int(end.fields[age])
		if age < option.span {
			supply[TurnedUnknown] += int(end.unknowns[age])
			supply[RemovedRow] += s.wakes[option.last-age].removed
		}
	}
	if supply[Topic(option.span)] == 0 {
		return 0
	}
	total := 0
	for _, topic := range topics {
		weight := 1
		if topic == Topic(option.span) || topic == TurnedUnknown {
			weight = 4 // a shortfall costs a whole conversation, and UNKNOWNs are rare
		}
		total += weight * min(supply[topic], max(wanted[topic], 0))
	}
	return float64(total)
}
