package recall

import (
	"cmp"
	"math/rand/v2"
	"slices"
)

// pick draws each topic's questions and those on each kind of lapse, then more for any band of k that is short, and numbers them.
func pick(candidates []Question, each int, random *rand.Rand) (picked []Question) {
	shuffle := func(q []Question) { random.Shuffle(len(q), func(i, j int) { q[i], q[j] = q[j], q[i] }) }
	shuffle(candidates)
	candidates = bestFirst(candidates)
	var taken [topicCount]int
	var lapses [cameAndWent + 1]int
	var spare, spareYesOrNo []Question
	for _, q := range candidates {
		if kind := q.lapse.kind; kind != noLapse {
			if lapses[kind]++; lapses[kind] <= each {
				picked = append(picked, q)
			}
		} else if taken[q.Topic]++; taken[q.Topic] <= each {
			picked = append(picked, q)
		} else if q.Topic.isYesOrNo() {
			spareYesOrNo = append(spareYesOrNo, q)
		} else {
			spare = append(spare, q)
		}
	}
	spare = append(spare, spareYesOrNo...) // last, since within one band most have the same answer
	for _, b := range bands {
		short := each - count(picked, b.has)
		for _, q := range spare {
			if short > 0 && b.has(&q) {
				picked, short = append(picked, q), short-1
			}
		}
	}
	shuffle(picked)
	slices.SortStableFunc(picked, func(a, b Question) int { return cmp.Compare(a.conversation, b.conversation) })
	for i := range picked {
		picked[i].Number = i + 1
	}
	return picked
}

// bestFirst drops repeats, and puts first the questions that can be answered stale. Among equals it
// takes turns between conversations and bands, and it gives yes as often as no, so that guessing fails.
func bestFirst(questions []Question) []Question {
	hardestFirst := func() {
		slices.SortStableFunc(questions, func(a, b Question) int { return cmp.Compare(a.ease(), b.ease()) })
	}
	hardestFirst()
	seen := map[[3]string]bool{}
	questions = slices.DeleteFunc(questions, func(q Question) bool {
		key := [3]string{q.Topic.String(), q.subject, q.Answer}
		repeat := seen[key]
		seen[key] = true
		return repeat
	})
	questions = inTurns(questions, func(q *Question) any {
		return [4]int{int(q.Topic), q.ease(), q.conversation, slices.IndexFunc(bands[:], func(b band) bool { return b.has(q) })}
	})
	hardestFirst()
	return inTurns(questions, func(q *Question) any {
		return [2]any{q.Topic, q.Topic.isYesOrNo() && q.Answer == yes}
	})
}

func (q *Question) ease() int {
	switch {
	case q.lapse.kind != noLapse:
		return -1
	case len(q.Earlier) > 0:
		return 0
	case q.moved():
		return 1
	}
	return 2
}

// inTurns returns the first question of each group, then the second of each, and so on.
func inTurns(questions []Question, group func(*Question) any) []Question {
	var turns [][]Question
	next := map[any]int{}
	for _, q := range questions {
		key := group(&q)
		if next[key] == len(turns) {
			turns = append(turns, nil)
		}
		turns[next[key]] = append(turns[next[key]], q)
		next[key]++
	}
	return slices.Concat(turns...)
}

func count(questions []Question, within func(*Question) bool) (n int) {
	for i := range questions {
		if within(&questions[i]) {
			n++
		}
	}
	return n
}
