package recall

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/service"
	"github.com/kernelframe/kernelframe/testing/servertest"
	"github.com/kernelframe/kernelframe/traces"
)

var defaults = Settings{Seed: 1, Conversations: 3, Questions: 30, Batch: 120}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func quizOf(t *testing.T, path string, settings Settings) *Quiz {
	t.Helper()
	wakes, err := traces.Open(path, strings.Contains(path, ".requests"))
	must(t, err)
	defer wakes.Close()
	quiz, err := Build(t.Context(), pb.NewFrameServiceClient(servertest.Start(t, service.Config{}).Conn), wakes, settings)
	must(t, err)
	return quiz
}

func example(t *testing.T, name string) *Quiz {
	return quizOf(t, servertest.ExamplePath(name), defaults)
}

func about(topic Topic) func(*Question) bool {
	return func(q *Question) bool { return q.Topic == topic }
}

// The topics that each example must be able to test.
var topicsOf = map[string][]Topic{
	"coding":       {UnnamedRow, Wording, NextLine, HasLine, Order, HasMember},
	"page":         {Wording, NextLine, HasLine},
	"elements":     {UnnamedRow, Order, HasMember},
	"cluster":      {Field, UnnamedRow, Order, HasMember, RemovedRow},
	"day":          {Field, Order, HasMember, RemovedRow},
	"day.requests": {Field, Order, HasMember, RemovedRow},
	"ops":          {Field, RemovedRow},
}

func TestTheExamples(t *testing.T) {
	for name, topics := range topicsOf {
		t.Run(name, func(t *testing.T) {
			quiz := example(t, name)
			perfect := reader{}.sit(t, quiz)
			for _, arm := range quiz.Arms {
				n := len(quiz.Questions)
				if got := perfect.tally(arm, everything); got.right != n {
					expect(t, perfect, fmt.Sprintf("all %d/%[1]d in the %s arm", n, arm))
				}
			}
			expect(t, perfect, "fields, k up to 30: pass", "compact, k up to 30: pass", "compact, k up to 3: pass", "checkpointed, k up to 30: pass")

			stale := reader{takesIn: func(p *Prompt) []string {
				if p.Arm == Compact {
					return p.frames[:1]
				}
				return p.frames
			}}.sit(t, quiz)
			expect(t, stale, "(stale)", "compact, k up to 3: FAIL", "compact, k up to 30: FAIL", "fields, k up to 30: pass")
			for _, topic := range topics {
				if outcome, _ := stale.judge(stale.pairs(Compact, about(topic))); outcome != Fail {
					t.Errorf("a reader that ignores deltas is not failed on %s: %+v", topic, stale.tally(Compact, about(topic)))
				}
			}
			for _, q := range quiz.Questions {
				if i := slices.IndexFunc(q.Earlier, func(earlier string) bool { return q.mark(earlier).right }); i >= 0 {
					t.Errorf("%s: the stale %s passes for %s", q.Text, q.Earlier[i], q.Answer)
				}
			}
			for _, prompt := range quiz.Prompts {
				if prompt.Arm != Fields && prompt.tokens > 25_000 {
					t.Errorf("%s has %d tokens of frames", prompt.Tag, prompt.tokens)
				}
				if prompt.Arm == Compact {
					checkWakes(t, &prompt)
				}
			}
		})
	}
}

// checkWakes holds each k, and all that the replies quote, against the frames up to each wake.
func checkWakes(t *testing.T, prompt *Prompt) {
	staleQuotes := 0
	for wake, reply := range prompt.replies {
		held, ago := compose(t, prompt.frames[:wake+1]), len(prompt.frames)-1-wake
		for _, q := range prompt.Questions {
			if q.Topic == InventedRow {
				continue
			}
			then := lookUp(held, q.Text)
			if ago <= q.k && then != q.Answer || ago == q.k+1 && then == q.Answer && q.answers[wake] != "" {
				t.Errorf("%s is %s with k=%d, but was %s %d wakes ago", q.Text, q.Answer, q.k, then, ago)
			}
			for line := range strings.Lines(reply) {
				for _, quote := range quotes {
					if said, found := strings.CutPrefix(line, fmt.Sprintf(quote, q.Text, "")); found {
						if staleQuotes++; said != then+"\n" || then == q.Answer {
							t.Errorf("a reply says %q, when it was %s and will be %s", line, then, q.Answer)
						}
					}
				}
			}
		}
	}
	if staleQuotes < len(prompt.replies)/2 {
		t.Errorf("%s has %d stale quotes in %d replies", prompt.Tag, staleQuotes, len(prompt.replies))
	}
}

func TestRowsThatAreOnlyNamedAnotherWayHaveNotGone(t *testing.T) {
	var states strings.Builder
	for wake := range 40 {
		rows := []string{`{"id":"a","key":"p","x":1},{"id":"b","key":"q","x":2}`, `{"id":"a","key":"p","x":1},{"id":"a","key":"q","x":2}`,
			`{"id":"a","x":1},{"id":"a","x":2}`}[wake/7%3]
		fmt.Fprintf(&states, `{"n":%d,"note":%q,"rows":[%s]}`+"\n", wake, strings.Repeat("pad ", 80), rows)
	}
	settings := defaults
	settings.Conversations = 40
	quiz := quizOf(t, servertest.File(t, states.String()), settings)
	if n := count(quiz.Questions, about(RemovedRow)); n > 0 {
		t.Errorf("%d rows are asked about as removed", n)
	}
	expect(t, reader{}.sit(t, quiz), fmt.Sprintf("all %d/%[1]d", len(quiz.Questions)))
}

func TestTheSeedDecidesTheQuiz(t *testing.T) {
	tags := func(seed uint64) (tags []string) {
		for _, prompt := range quizOf(t, servertest.ExamplePath("pat"), Settings{Seed: seed, Conversations: 3, Questions: 30, Batch: 7}).Prompts {
			if tags = append(tags, prompt.Tag); len(prompt.Questions) > 7 {
				t.Errorf("%s has %d questions", prompt.Tag, len(prompt.Questions))
			}
		}
		return tags
	}
	if one := tags(1); !slices.Equal(one, tags(1)) || slices.Equal(one, tags(2)) {
		t.Error("the same seed must give the same prompts, and another seed others")
	}
}

func TestFoilsAreWhatTheyClaim(t *testing.T) {
	text, err := os.ReadFile(servertest.ExamplePath("day"))
	must(t, err)
	for _, q := range example(t, "day").Questions {
		if name := strings.Split(q.Text+".", ".")[1]; q.Topic.isFoil() && strings.Contains(string(text), `"`+name+`"`) != (q.Topic == RemovedRow) {
			t.Errorf("%s is asked as %s", q.Text, q.Topic)
		}
	}
}

func TestTheGroupsOfARowAreNotAskedAboutAsRows(t *testing.T) {
	var states strings.Builder
	for wake := range 12 {
		var pods []string
		for pod := wake; pod < wake+20; pod++ {
			pods = append(pods, fmt.Sprintf(`{"metadata":{"name":"web-%d","version":%[1]d},"status":{"restarts":%d}}`, pod, wake/4))
		}
		fmt.Fprintf(&states, `{"pods":[%s]}`+"\n", strings.Join(pods, ","))
	}
	quiz := quizOf(t, servertest.File(t, states.String()), defaults)
	var asked [topicCount]int
	for _, q := range quiz.Questions {
		asked[q.Topic]++
		if q.Topic == RowCount && q.Text != "the number of rows in pods" || q.Topic.isFoil() && !strings.HasSuffix(q.Text, ".metadata.version") && !strings.HasSuffix(q.Text, ".status.restarts") {
			t.Errorf("%s is asked as %s", q.Text, q.Topic)
		}
	}
	if asked[RowCount] == 0 || asked[RemovedRow] == 0 || asked[InventedRow] == 0 {
		t.Errorf("questions by topic: %v", asked)
	}
	if got := (reader{}).sit(t, quiz).tally(Compact, everything); got.right != len(quiz.Questions) {
		t.Errorf("a perfect reader has %+v", got)
	}
}
