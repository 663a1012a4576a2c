package recall

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// Each lapse is held against the frames and replies of the prompt itself.
func TestLapsesAreQuotedFromFramesThatAreGone(t *testing.T) {
	var asked [cameAndWent + 1]int
	for _, name := range []string{"day", "ops", "coding"} {
		for _, prompt := range example(t, name).Prompts {
			for _, q := range prompt.Questions {
				if prompt.Arm != Checkpointed || q.lapse.kind == noLapse {
					continue
				}
				asked[q.lapse.kind]++
				wake := q.lapse.wake
				quoted := slices.ContainsFunc(quotes, func(quote string) bool {
					return strings.Contains(prompt.replies[wake], fmt.Sprintf(quote, q.Text, q.known[wake])+"\n")
				})
				if prompt.frames[wake] != "" || !quoted || q.mark(q.known[wake]).right {
					t.Errorf("%s: %s is %s, and the reply to the frame %q is %q", name, q.Text, q.Answer, prompt.frames[wake], prompt.replies[wake])
				}
				if kept := lookUp(compose(t, prompt.frames[:wake]), q.Text); kept != q.Answer {
					t.Errorf("%s: %s is %s, but was kept as %s", name, q.Text, q.Answer, kept)
				}
			}
		}
	}
	if asked[wentBack] == 0 || asked[cameAndWent] == 0 {
		t.Errorf("lapses by kind: %v", asked)
	}
}

func TestAReaderThatTrustsItsOwnRepliesFails(t *testing.T) {
	quiz := example(t, "day")
	report := reader{}.sit(t, quiz)
	for _, q := range quiz.Questions {
		if q.lapse.kind != noLapse {
			report.answers.given[Checkpointed][q.Number] = q.known[q.lapse.wake]
		}
	}
	report = Grade(report.answers, 0.2)
	expect(t, report, "compact, k up to 30: pass", "checkpointed, k up to 30: FAIL", "(stale)")
	if outcome, _ := report.judge(report.pairs(Checkpointed, wentBack.has)); outcome != Fail {
		t.Errorf("on what went back, the verdict is %s", outcome)
	}
}
