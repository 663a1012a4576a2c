package recall

import (
	"fmt"
	"math"
	"strings"
	"text/tabwriter"

	"github.com/kernelframe/kernelframe/internal/notation"
)

// Text gives recall by arm and topic, the faults and the verdicts. It also returns the worst verdict on all questions.
func (r *Report) Text(withMistakes bool) (text string, worst Outcome) {
	if withMistakes {
		text = r.mistakes()
	}
	var tables strings.Builder
	aligned := tabwriter.NewWriter(&tables, 0, 0, 2, ' ', 0)
	_, _ = aligned.Write([]byte(r.recallTable() + "\n" + r.faultTable())) // a Builder takes everything
	_ = aligned.Flush()
	text += "Right answers, with 95% intervals in percent; then each delta arm less the full arm, in points.\n\n" + tables.String() + "\n"
	foils := where(r.questions, func(q *question) bool { return q.topic.isFoil() })
	for _, arm := range r.arms {
		if n := r.count(arm, foils, invented); n > 0 {
			text += fmt.Sprintf("FLAG: %s: the reader invented values for %d of %d rows that do not exist\n", arm, n, r.count(arm, foils, counted))
		}
	}
	for _, limit := range []int{nearK, maxK} {
		for _, arm := range r.arms[1:] {
			outcome, why := r.verdict(arm, limit)
			text += fmt.Sprintf("%-20s %s\n", fmt.Sprintf("%s, k up to %d:", arm, limit), strings.TrimSuffix(outcome.String()+": "+why, ": "))
			if limit == maxK {
				worst = max(worst, outcome)
			}
		}
	}
	return text, worst
}

// cells returns a table's cell for each arm.
func cells[T any](arms []Arm, cell func(Arm) T) (text string) {
	for _, arm := range arms {
		text += fmt.Sprint("\t", cell(arm))
	}
	return text
}

func (r *Report) recallTable() string {
	text := cells(r.arms, func(arm Arm) Arm { return arm }) + cells(r.arms[1:], func(arm Arm) Arm { return arm + "-full" }) + "\n"
	points := func(share float64) int { return int(math.Round(100 * share)) }
	for _, row := range append(r.groups(maxK), group{name: "all", questions: r.questions}, group{name: " settled by a delta", questions: where(r.questions, (*question).moved)}) {
		text += row.name + cells(r.arms, func(arm Arm) string {
			got, of := r.count(arm, row.questions, right), r.count(arm, row.questions, counted)
			if recall := wilson(got, of); of > 0 {
				return fmt.Sprintf("%d/%d [%d,%d]", got, of, points(recall.low), points(recall.high))
			}
			return "-"
		}) + cells(r.arms[1:], func(arm Arm) string {
			p := r.pairs(arm, row.questions)
			if d := p.difference(); p.all > 0 {
				return fmt.Sprintf("%+d [%+d,%+d]", points(d.value), points(d.low), points(d.high))
			}
			return "-"
		}) + "\n"
	}
	return text
}

func (r *Report) faultTable() string {
	row := func(name string, m mark) string {
		return name + cells(r.arms, func(arm Arm) int { return r.count(arm, r.questions, m) }) + "\n"
	}
	return cells(r.arms, func(arm Arm) Arm { return arm }) + "\n" +
		row("stale answers", stale) + row("values given to foils", invented) + row(" of them numbers", numeric) + row("left out of a reply (wrong)", missing) +
		"with no reply (not counted)" + cells(r.arms, func(arm Arm) int { return len(r.questions) - len(r.marks[arm]) }) + "\n"
}

// mistakes lists each wrong answer beside the right one.
func (r *Report) mistakes() string {
	var text strings.Builder
	for _, prompt := range r.Prompts {
		for _, q := range prompt.questions {
			if m := r.marks[prompt.arm][q]; m.is(counted) && !m.is(right) {
				fmt.Fprintf(&text, "%s #%d (%s, k=%d) %s: said %q, is %s", prompt.name, q.number, q.topic, q.k, q.text, notation.Shorten(r.said[prompt.arm][q.number]), q.answer)
				if m.is(stale) {
					text.WriteString(" (stale)")
				}
				text.WriteString("\n")
			}
		}
	}
	return text.String() + "\n"
}
