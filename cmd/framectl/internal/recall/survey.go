package recall

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"

	"github.com/kernelframe/kernelframe/cmd/framectl/internal/replay"
	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/kernel"
	"github.com/kernelframe/kernelframe/traces"
)

// survey is one pass over the trace, from which the stretches to ask about are chosen.
type survey struct {
	replay.Run
	random   *rand.Rand
	turns    []surveyedTurn
	everSeen map[string]bool // row names

	chosen     []stretch
	candidates []*question // that the chosen stretches can end in
}

type surveyedTurn struct {
	request *pb.FrameStreamRequest // its state, and the options in force
	// deltas is how many compact deltas in a row, with no refresh, end at this turn.
	deltas int
	// changes counts the facts that are new or gone since the turn before.
	changes map[topic]int
	uses    int // by the stretches chosen so far
	ends    bool
}

// stretch is the turns of one conversation: a keyframe at first, then deltas up to last.
type stretch struct{ first, last int }

func (s *survey) take(ctx context.Context) error {
	agent, options := replay.NewAgent(s.Service, 1), compact.options(s.Options)
	defer agent.Close()
	options.RefreshAfter = new(uint32(0))
	var builder kernel.Builder
	var before map[fact]bool
	return s.Trace.Each(options, func(request *pb.FrameStreamRequest) error {
		// Panes would restate the facts that are asked about, and holds would force keyframes.
		turn := surveyedTurn{request: &pb.FrameStreamRequest{State: request.GetState(), Options: request.GetOptions()}, changes: map[topic]int{}}
		frame, frameErr := agent.Frame(ctx, turn.request)
		root, err := traces.Tree(&builder, turn.request)
		if err := cmp.Or(frameErr, err); err != nil {
			return s.Trace.AtTurn(err)
		}
		if s.Patterns.Add(request.GetOptions(), frame); !isKeyframe(frame) {
			turn.deltas = s.turns[len(s.turns)-1].deltas + 1
		}
		now := readState(root)
		facts := make(map[fact]bool, len(now.facts))
		for _, f := range now.facts {
			if facts[f], s.everSeen[f.in.row] = true, true; !before[f] {
				turn.changes[f.topic]++
			}
		}
		for f := range before {
			if facts[f] {
				continue
			}
			if turn.changes[f.topic]++; f.topic == field && now.isUnknown(f.text) {
				turn.changes[turnedUnknown]++
			}
		}
		s.turns, before = append(s.turns, turn), facts
		return nil
	})
}

// chooseAll picks long stretches with changes of many kinds. The compact arm has no second keyframe in
// them, which would resend everything. With lapses set, it picks up to as many again for those.
func (s *survey) chooseAll(ctx context.Context, most int, lapses bool) error {
	for range most {
		var best stretch
		var bestScore float64
		for last, turn := range s.turns {
			option := stretch{last - min(turn.deltas, maxK), last}
			score := s.worth(option) * (1 + s.random.Float64()/8) // so that seeds differ in their stretches too
			if !turn.ends && score > bestScore {
				best, bestScore = option, score
			}
		}
		if bestScore == 0 {
			break
		}
		s.choose(best)
	}
	if !lapses {
		return nil
	}
	return s.chooseLapsing(ctx, most)
}

func (s *survey) choose(part stretch) {
	for _, q := range s.history(part).candidates(s.everSeen, s.random) {
		q.conversation, s.candidates = len(s.chosen), append(s.candidates, q)
	}
	s.chosen, s.turns[part.last].ends = append(s.chosen, part), true
	for i := part.first; i <= part.last; i++ {
		s.turns[i].uses++
	}
}

// worth grows with a stretch's length, and with the changes on each topic in each band of k. Turns
// that another stretch has count for less.
func (s *survey) worth(option stretch) float64 {
	span, total := option.last-option.first, 1.0
	for _, b := range bands {
		for _, topic := range topics {
			var changes float64
			for k := b.low; k <= b.high && k < span; k++ {
				turn := &s.turns[option.last-k]
				changes += float64(turn.changes[topic]) / float64(1+8*turn.uses)
			}
			total += math.Log1p(changes)
		}
	}
	return total * float64(1+span)
}

func (s *survey) within(part stretch) []surveyedTurn { return s.turns[part.first : part.last+1] }
