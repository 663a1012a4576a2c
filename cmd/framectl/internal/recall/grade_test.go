package recall

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kernelframe/kernelframe/internal/notation"
	"github.com/kernelframe/kernelframe/testing/servertest"
)

func expect(t *testing.T, report *Report, texts ...string) {
	t.Helper()
	out, _ := report.Text(true)
	for _, text := range texts {
		if !strings.Contains(strings.Join(strings.Fields(out), " "), text) {
			t.Errorf("want %q in\n%s", text, out)
		}
	}
}

func TestReaders(t *testing.T) {
	quiz := example(t, "day.requests")

	t.Run("one that invents numbers for foils is flagged", func(t *testing.T) {
		report := reader{says: func(_ *question, found string) string { return strings.Replace(found, notation.Absent, "7.25", 1) }}.sit(t, quiz)
		n := len(where(quiz.questions, func(q *question) bool { return q.topic.isFoil() }))
		expect(t, report, fmt.Sprintf("FLAG: compact: the reader invented values for %d of %[1]d", n), fmt.Sprintf("of them numbers %d %[1]d %[1]d", n))
	})
	t.Run("one that cannot read the full arm is inconclusive", func(t *testing.T) {
		report := reader{says: func(*question, string) string { return "banana" }}.sit(t, quiz)
		expect(t, report, "compact, k up to 3: inconclusive: the reader cannot read the full arm", "compact, k up to 30: inconclusive")
	})

	// A reader that is perfect, but for leaving out some of the questions in the compact arm.
	omitting := func(within func(*question) bool, count int) *Report {
		report := reader{}.sit(t, quiz)
		for _, q := range quiz.questions {
			if within(q) && count > 0 {
				delete(report.said[compact], q.number)
				count--
			}
		}
		return report.Grade(0.2)
	}
	oldFields := func(q *question) bool { return q.topic == field && q.k > nearK }
	expect(t, omitting(oldFields, 1), "compact, k up to 30: pass")
	expect(t, omitting(oldFields, 3), "compact, k up to 30: inconclusive: too few answers to rule out a loss of 20 points at k=4-10, field")
	expect(t, omitting(oldFields, 6), "compact, k up to 3: pass", "compact, k up to 30: FAIL: below the full arm at", "fields, k up to 30: pass")
	expect(t, omitting(bands[0].has, 10), "compact, k up to 3: FAIL: below the full arm at k=0-3")
	if len(where(quiz.questions, rowCount.has)) >= plenty {
		t.Fatal("this needs a topic with few questions")
	}
	expect(t, omitting(rowCount.has, plenty), "compact, k up to 30: FAIL", "at row count")
}

func TestGuessingYesOrNoIsNoBetterThanChance(t *testing.T) {
	for _, name := range []string{"coding", "page"} {
		questions := example(t, name).questions
		asked := len(where(questions, hasLine.has))
		if n := len(where(questions, func(q *question) bool { return q.topic == hasLine && q.answer == yes })); 3*n < asked || 3*n > 2*asked || n == 0 {
			t.Errorf("%s: %d of %d answers are yes", name, n, asked)
		}
	}
}

func TestTooLittleIsNeverAPass(t *testing.T) {
	expect(t, reader{}.sit(t, example(t, "pat")), "compact, k up to 30: inconclusive", "too few answers at k=11-30")
	few := quizOf(t, servertest.ExamplePath("pat"), Settings{Seed: 1, Arms: defaults.Arms, Conversations: 3, Questions: 1, Batch: 120})
	expect(t, reader{}.sit(t, few), "compact, k up to 3: inconclusive")
	expect(t, few.Grade(0.2), "compact, k up to 3: inconclusive", "fields, k up to 30: inconclusive")
}

func TestIntervals(t *testing.T) {
	for _, c := range []struct {
		got       interval
		low, high float64
	}{
		{wilson(81, 263), 0.2553, 0.3662},
		{wilson(0, 20), 0, 0.1611},
		{pairs{all: 50, delta: 48, full: 38, both: 36}.difference(), 0.0569, 0.3404},
		{pairs{all: 50, delta: 32, full: 22, both: 20}.difference(), 0.0562, 0.3292},
		{pairs{20, 20, 20, 20}.difference(), -0.1611, 0.1611},
	} {
		if math.Abs(c.got.low-c.low) > 1e-4 || math.Abs(c.got.high-c.high) > 1e-4 {
			t.Errorf("got %+v, want %v to %v", c.got, c.low, c.high)
		}
	}
}

func asking(kind topic, text, answer string, earlier ...string) *question {
	return &question{record: record{fact: fact{topic: kind, text: text, answer: answer}}, earlier: earlier}
}

func TestAnswersAsModelsWriteThem(t *testing.T) {
	for _, c := range []struct {
		question *question
		right    []string
		wrong    []string
	}{
		{asking(field, "pos.A.px", "-1200.5"),
			[]string{"7. -1200.5", "7) -1,200.50", "Q7: −1200.5.", "**7.** `-1200.5`", "- 7: **-1200.5**", "| 7 | -1200.5 |", `"7": "-1200.5",`,
				"7. pos.A.px = -1200.5", "7. `pos.A.px`: -1200.5", "| 7 | pos.A.px | -1200.5 |", "7. -1200.5 (was 3)", "7 - -1200.5", "7\t-1200.5"},
			[]string{"7. 1200.5", "7. -1200.5 or 3", "7. 3 (was -1200.5)", "7. pos.A.px", "7. -1200.55", "7: "}},
		{asking(field, "id", "12345678901234567891"), []string{"7. 12345678901234567891"}, []string{"7. 12345678901234567892"}},
		{asking(field, "note", `"late (2 min)."`), []string{`7. "late (2 min)."`, "7. late (2 min)."}, []string{"7. late"}},
		{asking(field, "due", "16:00"), []string{"7: 16:00", "7. due=16:00"}, []string{"7. 16"}},
		{asking(field, "due", notation.Unknown), []string{"7. unknown"}, []string{"7. none", "7. absent", "7. 0"}},
		{asking(rowCount, "the number of rows in pos", "0"), []string{"7. 0 rows", "7. none", "7. the number of rows in pos: 0"}, []string{"7. 1"}},
		{asking(wording, "the line", `- [x] Run "make" in `+"`a/`", `- [ ] Run "make" in `+"`a/`"),
			[]string{"7. - [x] Run \"make\" in `a/`", "7. >     - [x] Run \"make\" in `a/`", "7. «- [x] Run \"make\" in `a/`»", "7. [x] Run \"make\" in `a/`",
				"7. \"  - [x] Run \\\"make\\\" in `a/`\"", "7. \"> - [x] Run \"make\" in `a/`\"", "7. `- [x] Run \"make\" in `a/``"},
			[]string{"7. - [ ] Run \"make\" in `a/`", "7. - [x] Run", "7. Run \"make\" in `a/`"}},
		{asking(nextLine, "the line", "Ship it", "Ship it.", "ship it", "> Ship it", `"Ship it"`, "- Ship it"),
			[]string{"7. Ship it", "7. `Ship it`"}, []string{"7. Ship it.", "7. `ship it`", "7. > Ship it", `7. "Ship it"`, "7. - Ship it", "7. Ship it (blocked)"}},
		{asking(field, "state", "late", `"late (2 min)"`), []string{"7. late (now)"}, []string{"7. late (2 min)", "7. late (2 min) (I think)"}},
		{asking(hasLine, "whether", no, yes), []string{"7. No.", "7. no, it was removed"}, []string{"7. yes", "7. no or yes"}},
		{asking(removedRow, "pos.B.px", notation.Absent), []string{"7. Absent.", "7. absent (removed)", "7. does not exist"}, []string{"7. UNKNOWN", "7. 4"}},
	} {
		for i, line := range append(c.right, c.wrong...) {
			number, answer, _ := parseAnswer(line)
			if got := c.question.mark(answer).is(right); number != 7 || got != (i < len(c.right)) {
				t.Errorf("%q is read as %d, %q, and marked %v", line, number, answer, got)
			}
		}
	}
}

func TestFilesOfReplies(t *testing.T) {
	quiz := example(t, "pat")
	grade := func(text string) (*Report, error) {
		path := filepath.Join(t.TempDir(), "replies.txt")
		must(t, os.WriteFile(path, []byte(text), 0o600))
		answers := unanswered(quiz)
		err := answers.ReadFiles([]string{path})
		return answers.Grade(0.2), err
	}
	chatty := "\ufeff"
	for _, prompt := range quiz.Prompts {
		chatty += "<think>\n1. The full-99 fields.\n</think>\nHere are the fields you asked for:\n\n```\n" + reader{}.reply(t, prompt) + "```\n"
	}
	chatty += "1. a number that belongs to the first prompt\n"
	for _, lineBreak := range []string{"\r\n", "\r"} {
		report, err := grade(strings.ReplaceAll(chatty, "\n", lineBreak))
		must(t, err)
		if got := report.count(compact, quiz.questions, right); got != len(quiz.questions) {
			t.Errorf("with %q: %+v", lineBreak, got)
		}
	}

	for text, want := range map[string]string{
		"\n1. 4\n":                    "line 2: an answer with no prompt",
		"ANSWERS compact-01-000000\n": "line 1: compact-01-000000 is not a prompt of this quiz",
		"ANSWERS full-99\n":           "full-99 is not a prompt",
		"nothing to see\n":            "has no reply",
	} {
		if _, err := grade(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}
