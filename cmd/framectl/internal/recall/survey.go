package recall

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"

	"google.golang.org/protobuf/proto"

	"github.com/kernelframe/kernelframe/cmd/framectl/internal/replay"
	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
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
	// changes counts the facts that are new or gone since the wake before.
	changes [topicCount]int
	uses    int // by the stretches chosen so far
	ends    bool
}

// stretch is the wakes of one conversation: a keyframe at first, then deltas up to last.
type stretch struct{ first, last int }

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
		before  map[fact]bool
	)
	return s, replay.Run(ctx, service, source, options, func(response *pb.FrameStreamResponse) error {
		wake := surveyedWake{request: source.last}
		if response.GetKind() == pb.FrameKind_FRAME_KIND_DELTA {
			wake.deltas = s.wakes[len(s.wakes)-1].deltas + 1
		}
		now, err := readState(&builder, wake.request)
		if err != nil {
			return trace.Errorf("%w", err)
		}
		facts := make(map[fact]bool, len(now.facts))
		for _, f := range now.facts {
			if facts[f], s.everSeen[f.in.row] = true, true; !before[f] {
				wake.changes[f.topic]++
			}
		}
		for f := range before {
			if facts[f] {
				continue
			}
			if wake.changes[f.topic]++; f.topic == Field && now.isUnknown(f.text) {
				wake.changes[TurnedUnknown]++
			}
		}
		s.wakes, before = append(s.wakes, wake), facts
		return nil
	})
}

// choose picks a long stretch with changes of many kinds. The compact arm has no second keyframe in
// it, which would resend everything.
func (s *survey) choose(random *rand.Rand) (best stretch, found bool) {
	var bestScore float64
	for last, wake := range s.wakes {
		option := stretch{last - min(wake.deltas, maxK), last}
		score := s.worth(option) * (1 + random.Float64()/8) // so that seeds differ in their stretches too
		if !wake.ends && score > bestScore {
			best, bestScore, found = option, score, true
		}
	}
	if found {
		s.wakes[best.last].ends = true
		for i := best.first; i <= best.last; i++ {
			s.wakes[i].uses++
		}
	}
	return best, found
}

// worth grows with a stretch's length, and with the changes on each topic in each band of k. Wakes
// that another stretch has count for less.
func (s *survey) worth(option stretch) float64 {
	span, total := option.last-option.first, 1.0
	for _, b := range bands {
		for topic := range topicCount {
			var changes float64
			for k := b.low; k <= b.high && k < span; k++ {
				wake := &s.wakes[option.last-k]
				changes += float64(wake.changes[topic]) / float64(1+8*wake.uses)
			}
			total += math.Log1p(changes)
		}
	}
	return total * float64(1+span)
}

func (s *survey) within(part stretch) []surveyedWake { return s.wakes[part.first : part.last+1] }

// history follows the facts of a stretch.
func (s *survey) history(part stretch) (*history, error) {
	var builder kernel.Builder
	h := &history{byText: map[string]*record{}}
	for i, wake := range s.within(part) {
		state, err := readState(&builder, wake.request)
		if err != nil {
			return nil, fmt.Errorf("wake %d: %w", part.first+i+1, err)
		}
		h.add(state)
	}
	return h, nil
}
