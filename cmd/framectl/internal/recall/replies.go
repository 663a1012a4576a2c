package recall

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

var (
	quotes = []string{"I checked %s: %s", "For my notes, %s: %s", "The next step depends on %s, and I see: %s", "Worth keeping in mind, %s: %s"}
	plans  = []string{"I will carry on with the current step.", "Nothing here changes the plan, so I will go on.",
		"I will act on that, and then look at the result.", "No action is needed yet. I will wait for the next update."}
)

// inventReplies returns what a model might have said after each turn of a conversation. All that a
// reply quotes is true when it is said. It quotes answers that will be stale by the time they are asked
// for, and fields that are not asked for, so that it never gives a question's right answer. Every lapse that
// is asked about is quoted.
func inventReplies(turns int, asked, candidates []*question, random *rand.Rand) []string {
	unasked := where(candidates, func(c *question) bool {
		return c.topic == field && !slices.ContainsFunc(asked, func(q *question) bool { return q.text == c.text })
	})
	replies := make([]string, turns)
	for turn := range replies {
		var reply strings.Builder
		say := func(q *question) {
			fmt.Fprintf(&reply, quotes[random.IntN(len(quotes))]+"\n", q.text, q.answers[turn])
		}
		lapses := func(q *question) bool { return q.lapse.kind != noLapse && q.lapse.turn == turn }
		quote := func(from []*question, most int, fits func(*question) bool) {
			for _, i := range random.Perm(len(from)) {
				if q := from[i]; most > 0 && q.topic != unseenRow && turn >= q.since && q.answers[turn] != "" && fits(q) {
					say(q)
					most--
				}
			}
		}
		quote(unasked, random.IntN(2), func(*question) bool { return true })
		quote(asked, 1+random.IntN(2), func(q *question) bool { return q.answers[turn] != q.answer && !lapses(q) })
		for _, q := range where(asked, lapses) {
			say(q)
		}
		replies[turn] = reply.String() + plans[random.IntN(len(plans))] + "\n"
	}
	return replies
}
