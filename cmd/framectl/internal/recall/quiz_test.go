package recall

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/kernelframe/kernelframe/cmd/framectl/internal/replay"
	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/guards"
	"github.com/kernelframe/kernelframe/service"
	"github.com/kernelframe/kernelframe/testing/servertest"
	"github.com/kernelframe/kernelframe/traces"
)

var defaults = Settings{Seed: 1, Arms: []Arm{full, fields, compact, checkpointed}, Conversations: 3, Questions: 30, Batch: 120}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func quizOf(t *testing.T, path string, settings Settings) *Quiz {
	t.Helper()
	client, trace := pb.NewFrameServiceClient(servertest.Start(t, service.Config{}).Conn), &traces.Trace{Path: path, Requests: strings.Contains(path, ".requests")}
	quiz, err := Build(t.Context(), replay.Run{Service: client, Trace: trace, Options: &pb.Options{}}, settings)
	must(t, err)
	return quiz
}

var examples = map[string]*Quiz{}

// withLapses are the examples that get the checkpointed arm, whose search for lapses is slow.
var withLapses = []string{"day", "ops", "coding"}

// example returns the quiz of an example trace, which all tests share.
func example(t *testing.T, name string) *Quiz {
	if examples[name] == nil {
		settings := defaults
		if !slices.Contains(withLapses, name) {
			settings.Arms = []Arm{full, fields, compact}
		}
		examples[name] = quizOf(t, servertest.ExamplePath(name), settings)
	}
	return examples[name]
}

// The topics that each example must be able to test.
var topicsOf = map[string][]topic{
	"coding":       {unnamedRow, wording, nextLine, hasLine, order, hasMember},
	"page":         {wording, nextLine, hasLine},
	"elements":     {unnamedRow, order, hasMember},
	"cluster":      {field, unnamedRow, order, hasMember, removedRow},
	"day":          {field, order, hasMember, removedRow},
	"day.requests": {field, order, hasMember, removedRow},
	"ops":          {field, removedRow},
}

func TestTheExamples(t *testing.T) {
	for name, topics := range topicsOf {
		t.Run(name, func(t *testing.T) {
			quiz := example(t, name)
			perfect := reader{}.sit(t, quiz)
			for _, arm := range quiz.arms {
				n := len(quiz.questions)
				if perfect.count(arm, quiz.questions, right) != n {
					expect(t, perfect, fmt.Sprintf("all %d/%[1]d in the %s arm", n, arm))
				}
			}
			expect(t, perfect, "fields, k up to 30: pass", "compact, k up to 30: pass", "compact, k up to 3: pass")
			if _, worst := perfect.Text(false); worst != Pass {
				t.Errorf("a perfect reader's worst verdict is %s", worst)
			}

			deaf := reader{takesIn: func(p *Prompt) []string {
				if p.arm == compact {
					return p.frames()[:1]
				}
				return p.frames()
			}}.sit(t, quiz)
			expect(t, deaf, "(stale)", "compact, k up to 3: FAIL", "compact, k up to 30: FAIL", "fields, k up to 30: pass")
			for _, topic := range topics {
				if outcome, _ := deaf.judge(deaf.pairs(compact, where(quiz.questions, topic.has))); outcome != Fail {
					t.Errorf("a reader that ignores deltas is not failed on %s", topic)
				}
			}
			for _, q := range quiz.questions {
				if i := slices.IndexFunc(q.earlier, func(earlier string) bool { return q.mark(earlier).is(right) }); i >= 0 {
					t.Errorf("%s: the stale %s passes for %s", q.text, q.earlier[i], q.answer)
				}
			}
			for _, prompt := range quiz.Prompts {
				if prompt.arm != fields && prompt.tokens > 25_000 {
					t.Errorf("%s has %d tokens of frames", prompt.Tag, prompt.tokens)
				}
				if prompt.name == "compact-01" {
					checkTurns(t, prompt)
				}
			}
		})
	}
}

// checkTurns holds each k, and all that the replies quote, against the frames up to each turn.
func checkTurns(t *testing.T, prompt *Prompt) {
	var reader guards.Reader
	var copied guards.Copy
	staleQuotes, frames := 0, prompt.frames()
	for turn, reply := range prompt.replies() {
		must(t, reader.Read(&copied, frames[turn]))
		held, ago := copied.Kernel(), len(frames)-1-turn
		for _, q := range prompt.questions {
			if q.topic == unseenRow {
				continue
			}
			then := lookUp(held, q.text)
			if ago <= q.k && then != q.answer || ago == q.k+1 && then == q.answer && turn >= q.since && q.answers[turn] != "" {
				t.Errorf("%s is %s with k=%d, but was %s %d turns ago", q.text, q.answer, q.k, then, ago)
			}
			for line := range strings.Lines(reply) {
				for _, quote := range quotes {
					if said, found := strings.CutPrefix(line, fmt.Sprintf(quote, q.text, "")); found {
						if staleQuotes++; said != then+"\n" || then == q.answer {
							t.Errorf("a reply says %q, when it was %s and will be %s", line, then, q.answer)
						}
					}
				}
			}
		}
	}
	if staleQuotes < len(prompt.replies())/2 {
		t.Errorf("%s has %d stale quotes in %d replies", prompt.Tag, staleQuotes, len(prompt.replies()))
	}
}

func TestRowsThatAreOnlyNamedAnotherWayHaveNotGone(t *testing.T) {
	var states strings.Builder
	for turn := range 40 {
		rows := []string{`{"id":"a","key":"p","x":1},{"id":"b","key":"q","x":2}`, `{"id":"a","key":"p","x":1},{"id":"a","key":"q","x":2}`,
			`{"id":"a","x":1},{"id":"a","x":2}`}[turn/7%3]
		fmt.Fprintf(&states, `{"n":%d,"note":%q,"rows":[%s]}`+"\n", turn, strings.Repeat("pad ", 80), rows)
	}
	settings := defaults
	settings.Conversations = 40
	quiz := quizOf(t, servertest.File(t, states.String()), settings)
	if n := len(where(quiz.questions, removedRow.has)); n > 0 {
		t.Errorf("%d rows are asked about as removed", n)
	}
	expect(t, reader{}.sit(t, quiz), fmt.Sprintf("all %d/%[1]d", len(quiz.questions)))
}

func TestTheSeedDecidesTheQuiz(t *testing.T) {
	tags := func(seed uint64) (tags []string) {
		for _, prompt := range quizOf(t, servertest.ExamplePath("pat"), Settings{Seed: seed, Arms: defaults.Arms, Conversations: 3, Questions: 30, Batch: 7}).Prompts {
			if tags = append(tags, prompt.Tag); len(prompt.questions) > 7 {
				t.Errorf("%s has %d questions", prompt.Tag, len(prompt.questions))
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
	for _, q := range example(t, "day").questions {
		if name := strings.Split(q.text+".", ".")[1]; q.topic.isFoil() && strings.Contains(string(text), `"`+name+`"`) != (q.topic == removedRow) {
			t.Errorf("%s is asked as %s", q.text, q.topic)
		}
	}
}

func TestTheGroupsOfARowAreNotAskedAboutAsRows(t *testing.T) {
	var states strings.Builder
	for turn := range 12 {
		var pods []string
		for pod := turn; pod < turn+20; pod++ {
			pods = append(pods, fmt.Sprintf(`{"metadata":{"name":"web-%d","version":%[1]d},"status":{"restarts":%d}}`, pod, turn/4))
		}
		fmt.Fprintf(&states, `{"pods":[%s]}`+"\n", strings.Join(pods, ","))
	}
	quiz := quizOf(t, servertest.File(t, states.String()), defaults)
	asked := map[topic]int{}
	for _, q := range quiz.questions {
		asked[q.topic]++
		if q.topic == rowCount && q.text != "the number of rows in pods" || q.topic.isFoil() && !strings.HasSuffix(q.text, ".metadata.version") && !strings.HasSuffix(q.text, ".status.restarts") {
			t.Errorf("%s is asked as %s", q.text, q.topic)
		}
	}
	if asked[rowCount] == 0 || asked[removedRow] == 0 || asked[unseenRow] == 0 {
		t.Errorf("questions by topic: %v", asked)
	}
	if got := (reader{}).sit(t, quiz).count(compact, quiz.questions, right); got != len(quiz.questions) {
		t.Errorf("a perfect reader has %+v", got)
	}
}
