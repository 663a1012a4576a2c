package recall

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"

	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/internal/notation"
)

// lapse is a change that only transient frames showed, and that has been undone since. The kept frames
// agree from before it to the end, so a reply that quotes it looks newer than they do.
type lapse struct {
	kind lapseKind
	wake int // the last one at which a frame that has vanished gave another answer
}

type lapseKind int

const (
	noLapse lapseKind = iota
	wentBack
	cameAndWent
)

func (l lapseKind) String() string { return [...]string{"", "went back", "came and went"}[l] }

func (l lapseKind) has(q *Question) bool { return q.lapse.kind == l }

// findLapse looks for the latest lapse in a fact's answers, as of the last of the frames. It looks no
// further back than a keyframe, which settles all that came before it.
func findLapse(topic Topic, answers []string, frames []frameKind) (found lapse) {
	last := len(frames) - 1
	if topic == InventedRow || answers[last] == "" {
		return lapse{}
	}
	gone := answers[last] == notation.Absent || topic.isYesOrNo() && answers[last] == no
	for wake := last; wake >= 0; wake-- {
		answer, vanished := answers[wake], frames[wake].transient && wake < last
		agrees := answer == answers[last]
		switch {
		case vanished && !agrees && answer != "" && found.kind == noLapse:
			if found = (lapse{wentBack, wake}); gone && topic != HasLine {
				found.kind = cameAndWent
			}
		case vanished:
		case !agrees:
			return lapse{}
		case found.kind != noLapse || frames[wake].keyframe:
			return found
		}
	}
	return lapse{}
}

// lapsingStretches returns the stretches that end with the most lapses, among some tried at random.
// Lapses are rare in stretches that were chosen for anything else.
func (s *survey) lapsingStretches(ctx context.Context, service pb.FrameServiceClient, most int, random *rand.Rand) ([]stretch, error) {
	const triesForEach = 6
	var found []stretch
	worth := map[stretch]float64{}
	for _, first := range random.Perm(len(s.wakes))[:min(triesForEach*min(most, len(s.wakes)), len(s.wakes))] {
		longest := stretch{first, first}
		for longest.last+1 < len(s.wakes) && longest.last-first < maxK && s.wakes[longest.last+1].deltas > 0 {
			longest.last++
		}
		history, err := s.history(longest)
		if err != nil {
			return nil, err
		}
		framed, err := Checkpointed.frame(ctx, service, s.within(longest))
		if err != nil {
			return nil, err
		}
		var best stretch
		for last := first + 1; last <= longest.last; last++ {
			if w := history.lapseWorth(framed.kinds[:last-first+1]); w > worth[best] {
				best = stretch{first, last}
				worth[best] = w
			}
		}
		if worth[best] > 0 && !s.wakes[best.last].ends {
			found = append(found, best)
		}
	}
	slices.SortStableFunc(found, func(a, b stretch) int { return cmp.Compare(worth[b], worth[a]) })
	// Stretches that end together would ask the same questions.
	found = slices.DeleteFunc(found, func(f stretch) bool {
		taken := s.wakes[f.last].ends
		s.wakes[f.last].ends = true
		return taken
	})
	return found[:min(most, len(found))], nil
}

// lapseWorth grows with the lapses of each kind as of the last of the frames. A row that has gone counts once.
func (h *history) lapseWorth(frames []frameKind) float64 {
	subjects := [cameAndWent + 1]map[string]bool{wentBack: {}, cameAndWent: {}}
	for _, r := range h.records {
		switch kind := findLapse(r.topic, r.known, frames).kind; {
		case kind == cameAndWent && r.topic == Field:
			subjects[kind][r.in.rowPath()] = true
		case kind != noLapse:
			subjects[kind][r.subject] = true
		}
	}
	return math.Sqrt(float64(len(subjects[wentBack]))) + math.Sqrt(float64(len(subjects[cameAndWent])))
}
