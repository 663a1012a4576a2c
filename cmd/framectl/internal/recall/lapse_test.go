package recall

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// Each lapse is held against the frames and replies of the prompt itself.
func TestLapsesAreQuotedFromFramesThatAreGone(t *testing.T) {
	asked := map[lapseKind]int{}
	for _, name := range withLapses {
		for _, prompt := range example(t, name).Prompts {
			for _, q := range prompt.questions {
				if prompt.arm != checkpointed || q.lapse.kind == noLapse {
					continue
				}
				asked[q.lapse.kind]++
				turn := q.lapse.turn
				quoted := slices.ContainsFunc(quotes, func(quote string) bool {
					return strings.Contains(prompt.replies()[turn], fmt.Sprintf(quote, q.text, q.answers[turn])+"\n")
				})
				if prompt.frames()[turn] != "" || !quoted || q.mark(q.answers[turn]).is(right) {
					t.Errorf("%s: %s is %s, and the reply to the frame %q is %q", name, q.text, q.answer, prompt.frames()[turn], prompt.replies()[turn])
				}
				if kept := lookUp(compose(t, prompt.frames()[:turn]), q.text); kept != q.answer {
					t.Errorf("%s: %s is %s, but was kept as %s", name, q.text, q.answer, kept)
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
	for _, q := range quiz.questions {
		if q.lapse.kind != noLapse {
			report.said[checkpointed][q.number] = q.answers[q.lapse.turn]
		}
	}
	report = report.Grade(0.2)
	expect(t, report, "compact, k up to 30: pass", "checkpointed, k up to 30: FAIL", "(stale)")
	if outcome, _ := report.judge(report.pairs(checkpointed, where(quiz.questions, wentBack.has))); outcome != Fail {
		t.Errorf("on what went back, the verdict is %s", outcome)
	}
}
