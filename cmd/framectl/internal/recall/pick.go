package recall

import (
	"cmp"
	"math/rand/v2"
	"slices"
)

// pick draws each topic's questions and those on each kind of lapse, then more for any band of k that is short, and numbers them.
func pick(candidates []*question, each int, random *rand.Rand) (picked []*question) {
	shuffle := func(q []*question) { random.Shuffle(len(q), func(i, j int) { q[i], q[j] = q[j], q[i] }) }
	shuffle(candidates)
	taken := map[string]int{}
	var spare, spareYesOrNo []*question
	for _, q := range bestFirst(candidates) {
		kind := cmp.Or(string(q.lapse.kind), string(q.topic))
		switch taken[kind]++; {
		case taken[kind] <= each:
			picked = append(picked, q)
		case q.lapse.kind != noLapse:
		case q.topic.isYesOrNo():
			spareYesOrNo = append(spareYesOrNo, q)
		default:
			spare = append(spare, q)
		}
	}
	spare = append(spare, spareYesOrNo...) // last, since within one band most have the same answer
	for _, b := range bands {
		short, more := max(each-len(where(picked, b.has)), 0), where(spare, b.has)
		picked = append(picked, more[:min(short, len(more))]...)
	}
	shuffle(picked)
	slices.SortStableFunc(picked, func(a, b *question) int { return cmp.Compare(a.conversation, b.conversation) })
	for i := range picked {
		picked[i].number = i + 1
	}
	return picked
}

// bestFirst drops repeats, and puts first the questions that can be answered stale. Among equals it
// takes turns between conversations and bands, and it gives yes as often as no, so that guessing fails.
func bestFirst(questions []*question) []*question {
	hardestFirst := func() {
		slices.SortStableFunc(questions, func(a, b *question) int { return cmp.Compare(a.ease(), b.ease()) })
	}
	hardestFirst()
	seen := map[[3]string]bool{}
	questions = slices.DeleteFunc(questions, func(q *question) bool {
		key := [3]string{string(q.topic), q.subject, q.answer}
		repeat := seen[key]
		seen[key] = true
		return repeat
	})
	questions = inTurns(questions, func(q *question) any {
		return [4]any{q.topic, q.ease(), q.conversation, slices.IndexFunc(bands, func(b band) bool { return b.has(q) })}
	})
	hardestFirst()
	return inTurns(questions, func(q *question) any {
		return [2]any{q.topic, q.topic.isYesOrNo() && q.answer == yes}
	})
}

func (q *question) ease() int {
	switch {
	case q.lapse.kind != noLapse:
		return -1
	case len(q.earlier) > 0:
		return 0
	case q.moved():
		return 1
	}
	return 2
}

// inTurns returns the first question of each group, then the second of each, and so on.
func inTurns(questions []*question, group func(*question) any) []*question {
	var turns [][]*question
	next := map[any]int{}
	for _, q := range questions {
		key := group(q)
		if next[key] == len(turns) {
			turns = append(turns, nil)
		}
		turns[next[key]] = append(turns[next[key]], q)
		next[key]++
	}
	return slices.Concat(turns...)
}
