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

// inventReplies returns what a model might have said after each wake of a conversation. All that a
// reply quotes is true when it is said. It quotes answers that will be stale by the time they are asked
// for, and fields that are not asked for, so that it never gives a question's right answer. Every lapse that
// is asked about is quoted.
func inventReplies(wakes int, asked, candidates []Question, random *rand.Rand) []string {
	unasked := slices.DeleteFunc(slices.Clone(candidates), func(c Question) bool {
		return c.Topic != Field || slices.ContainsFunc(asked, func(q Question) bool { return q.Text == c.Text })
	})
	replies := make([]string, wakes)
	for wake := range replies {
		var reply strings.Builder
		say := func(q *Question) {
			fmt.Fprintf(&reply, quotes[random.IntN(len(quotes))]+"\n", q.Text, q.known[wake])
		}
		lapses := func(q *Question) bool { return q.lapse.kind != noLapse && q.lapse.wake == wake }
		quote := func(from []Question, most int, fits func(*Question) bool) {
			for _, i := range random.Perm(len(from)) {
				if q := &from[i]; most > 0 && q.Topic != InventedRow && q.answers[wake] != "" && fits(q) {
					say(q)
					most--
				}
			}
		}
		quote(unasked, random.IntN(2), everything)
		quote(asked, 1+random.IntN(2), func(q *Question) bool { return q.answers[wake] != q.Answer && !lapses(q) })
		for i := range asked {
			if lapses(&asked[i]) {
				say(&asked[i])
			}
		}
		replies[wake] = reply.String() + plans[random.IntN(len(plans))] + "\n"
	}
	return replies
}
