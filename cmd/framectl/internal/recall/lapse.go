package recall

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/kernelframe/kernelframe/internal/notation"
)

// lapse is a change that only transient frames showed, and that has been undone since. The kept frames
// agree from before it to the end, so a reply that quotes it looks newer than they do.
type lapse struct {
	kind lapseKind
	turn int // the last one at which a frame that has vanished gave another answer
}

type lapseKind string

const noLapse, wentBack, cameAndWent lapseKind = "", "went back", "came and went"

func (l lapseKind) has(q *question) bool { return q.lapse.kind == l }

// findLapse looks for the latest lapse in a fact's answers, as of the last of the frames. It looks no
// further back than a keyframe, which settles all that came before it.
func (r *record) findLapse(frames conversation) (found lapse) {
	answers, last := r.answers, len(frames)-1
	if last < 0 || r.topic == unseenRow || answers[last] == "" {
		return lapse{}
	}
	gone := answers[last] == notation.Absent || r.topic.isYesOrNo() && answers[last] == no
	for turn := last; turn >= 0; turn-- {
		answer, vanished := answers[turn], frames.hasVanished(turn)
		agrees := answer == answers[last]
		switch {
		case vanished && !agrees && answer != "" && found.kind == noLapse:
			if found = (lapse{wentBack, turn}); gone && r.topic != hasLine {
				found.kind = cameAndWent
			}
		case vanished:
		case !agrees:
			return lapse{}
		case found.kind != noLapse || isKeyframe(frames[turn]):
			return found
		}
	}
	return lapse{}
}

// chooseLapsing picks the stretches that end with the most lapses, among some tried at random.
// Lapses are rare in stretches that were chosen for anything else.
func (s *survey) chooseLapsing(ctx context.Context, most int) error {
	const triesForEach = 6
	var found []stretch
	worth := map[stretch]float64{}
	for _, first := range s.random.Perm(len(s.turns))[:min(triesForEach*min(most, len(s.turns)), len(s.turns))] {
		longest := stretch{first, first}
		for longest.last+1 < len(s.turns) && longest.last-first < maxK && s.turns[longest.last+1].deltas > 0 {
			longest.last++
		}
		frames, err := s.frame(ctx, checkpointed, longest)
		if err != nil {
			return err
		}
		history, best := s.history(longest), stretch{}
		for last := first + 1; last <= longest.last; last++ {
			if w := history.lapseWorth(frames[:last-first+1]); w > worth[best] {
				best = stretch{first, last}
				worth[best] = w
			}
		}
		if worth[best] > 0 {
			found = append(found, best)
		}
	}
	slices.SortStableFunc(found, func(a, b stretch) int { return cmp.Compare(worth[b], worth[a]) })
	for _, part := range found {
		if most > 0 && !s.turns[part.last].ends { // stretches that end together would ask the same questions
			s.choose(part)
			most--
		}
	}
	return nil
}

// lapseWorth grows with the lapses of each kind as of the last of the frames. A row that has gone counts once.
func (h *history) lapseWorth(frames conversation) float64 {
	subjects := map[lapseKind]map[string]bool{wentBack: {}, cameAndWent: {}}
	for _, r := range h.records {
		switch kind := r.findLapse(frames).kind; {
		case kind == cameAndWent && r.topic == field:
			subjects[kind][r.in.rowPath()] = true
		case kind != noLapse:
			subjects[kind][r.subject] = true
		}
	}
	return math.Sqrt(float64(len(subjects[wentBack]))) + math.Sqrt(float64(len(subjects[cameAndWent])))
}
