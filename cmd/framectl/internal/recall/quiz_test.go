package recall

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/guards"
	"github.com/kernelframe/kernelframe/internal/notation"
	"github.com/kernelframe/kernelframe/internal/testing/servertest"
	"github.com/kernelframe/kernelframe/internal/traces"
	"github.com/kernelframe/kernelframe/service"
)

var defaults = Settings{Seed: 1, Questions: 30, Batch: 120}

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

// compose reads frames from their text alone, calling each with the kernel held after every one.
func compose(t *testing.T, frames []string, each func(wake int, held *notation.Node)) *notation.Node {
	t.Helper()
	var reader guards.Reader
	var held guards.Copy
	for wake, frame := range frames {
		must(t, reader.Read(&held, frame))
		if each != nil {
			each(wake, held.Kernel())
		}
	}
	return held.Kernel()
}

func lookUp(t *testing.T, root *notation.Node, q *Question) string {
	t.Helper()
	anchor, err := notation.ParseAnchor(q.Anchor)
	must(t, err)
	node := root
	for _, name := range anchor {
		if node.Kind == notation.Scalar && node.Text == notation.Unknown {
			break
		}
		if node = node.Member(name); node == nil {
			return notation.Absent
		}
	}
	if q.Topic == RowCount {
		return strconv.Itoa(len(node.Members))
	}
	return node.Text
}

// A reader answers from the frames that it has taken in, and never sees the key.
type reader struct {
	takesIn func(*Prompt) []string
	says    func(q *Question, found string) string
}

func (r reader) reply(t *testing.T, prompt *Prompt) string {
	frames := prompt.frames
	if r.takesIn != nil {
		frames = r.takesIn(prompt)
	}
	held, text := compose(t, frames, nil), "ANSWERS "+prompt.Tag+"\n"
	for _, q := range prompt.Questions {
		answer := lookUp(t, held, &q)
		if r.says != nil {
			answer = r.says(&q, answer)
		}
		text += fmt.Sprintf("%d. %s\n", q.Number, answer)
	}
	return text
}

func (r reader) sit(t *testing.T, quiz *Quiz) *Report {
	answers := NewAnswers(quiz)
	for _, prompt := range quiz.Prompts {
		must(t, answers.Read("replies", r.reply(t, &prompt)))
	}
	return Grade(answers, 0.2)
}

func TestAPerfectReaderPasses(t *testing.T) {
	for _, name := range []string{"day", "day.requests", "ops"} {
		quiz := example(t, name)
		report := reader{}.sit(t, quiz)
		for _, arm := range Arms {
			if got := report.tally(arm, everything); got.right != len(quiz.Questions) {
				t.Errorf("%s, %s: %+v of %d", name, arm, got, len(quiz.Questions))
			}
		}
		if report.Worst() != Pass || report.Flags() != nil {
			t.Errorf("%s: %s, %q", name, report.Worst(), report.Flags())
		}
		for _, topic := range topics {
			if report.tally(Full, about(topic)).counted == 0 && (name != "ops" || topic != TurnedUnknown) {
				t.Errorf("%s: no question on %s", name, topic)
			}
		}
	}
}

// Each value in the reader's copy is overwritten with the wake that brought it. Whatever a later frame
// sends, in any form, takes the stamp off.
func TestKIsWhenTheCompactArmLastSentTheField(t *testing.T) {
	rekeyed := filepath.Join(t.TempDir(), "rekeyed.jsonl")
	var states strings.Builder
	for wake := range 40 {
		fmt.Fprintf(&states, `{"n":%d,"note":%q,"rows":[{%q:"a","x":1},{%[3]q:"b","x":2}]}`+"\n", wake, strings.Repeat("pad ", 40), []string{"id", "key"}[wake/7%2])
	}
	must(t, os.WriteFile(rekeyed, []byte(states.String()), 0o600))

	for _, path := range []string{servertest.ExamplePath("day"), servertest.ExamplePath("ops"), rekeyed} {
		for _, prompt := range quizOf(t, path, defaults).Prompts {
			if prompt.Arm != Compact {
				continue
			}
			held := compose(t, prompt.frames, func(wake int, held *notation.Node) { stamp(held, len(prompt.frames)-1-wake) })
			for _, q := range prompt.Questions {
				if got := lookUp(t, held, &q); byK(&q) && got != notation.None && (got != fmt.Sprint("ago", q.age) || topicOfAge(q.age) != q.Topic) {
					t.Errorf("%s: %s is asked as %s, but was sent %s", path, q.Anchor, q.Topic, got)
				}
			}
		}
	}
}

func stamp(node *notation.Node, ago int) {
	if node.Kind == notation.Scalar && node.Text != notation.None && !strings.HasPrefix(node.Text, "ago") {
		node.Text = fmt.Sprint("ago", ago)
	}
	for i := 0; node.Kind != notation.List && i < len(node.Members); i++ {
		stamp(&node.Members[i], ago)
	}
}

func TestTheSeedDecidesTheQuiz(t *testing.T) {
	tags := func(seed uint64) (tags []string) {
		for _, prompt := range quizOf(t, servertest.ExamplePath("pat"), Settings{Seed: seed, Questions: 30, Batch: 7}).Prompts {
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
		if name := strings.Split(q.Anchor+".", ".")[1]; q.Topic.isFoil() && strings.Contains(string(text), `"`+name+`"`) != (q.Topic == RemovedRow) {
			t.Errorf("%s is asked as %s", q.Anchor, q.Topic)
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
	var asked byTopic
	for _, q := range quiz.Questions {
		asked[q.Topic]++
		if q.Topic == RowCount && q.Anchor != "pods" || q.Topic.isFoil() && !strings.HasSuffix(q.Anchor, ".metadata.version") && !strings.HasSuffix(q.Anchor, ".status.restarts") {
			t.Errorf("%s is asked as %s", q.Anchor, q.Topic)
		}
	}
	if asked[RowCount] == 0 || asked[RemovedRow] == 0 || asked[InventedRow] == 0 {
		t.Errorf("questions by topic: %v", asked)
	}
	if got := (reader{}).sit(t, quiz).tally(Compact, everything); got.right != len(quiz.Questions) {
		t.Errorf("a perfect reader has %+v", got)
	}
}
