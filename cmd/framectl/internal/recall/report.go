package recall

import (
	"fmt"
	"io"
	"math"
	"strings"
	"text/tabwriter"

	"github.com/kernelframe/kernelframe/internal/notation"
)

func everything(*Question) bool { return true }
func foils(q *Question) bool    { return q.Topic.isFoil() }

// Write prints recall by arm and topic, the faults, and the verdicts.
func (r *Report) Write(out io.Writer) error {
	var text strings.Builder
	text.WriteString("Right answers, with 95% intervals in percent; then each delta arm less the full arm, in points.\n\n")
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	if _, err := io.WriteString(table, r.recallTable()+"\n"+r.faultTable()); err != nil {
		return err
	}
	if err := table.Flush(); err != nil {
		return err
	}
	text.WriteString("\n")
	for _, flag := range r.Flags() {
		fmt.Fprintf(&text, "FLAG: %s\n", flag)
	}
	for _, limit := range []int{NearK, FarK} {
		for _, arm := range r.quiz.Arms[1:] {
			outcome, why := r.Verdict(arm, limit)
			fmt.Fprintf(&text, "%-20s %s\n", fmt.Sprintf("%s, k up to %d:", arm, limit), strings.TrimSuffix(outcome.String()+": "+why, ": "))
		}
	}
	_, err := io.WriteString(out, text.String())
	return err
}

func heads(arms []Arm, suffix string) (text string) {
	for _, arm := range arms {
		text += "\t" + arm.String() + suffix
	}
	return text
}

func (r *Report) recallTable() string {
	text := heads(r.quiz.Arms, "") + heads(r.quiz.Arms[1:], "-full") + "\n"
	points := func(share float64) int { return int(math.Round(100 * share)) }
	for _, row := range append(r.groups(FarK), group{name: "all", within: everything}, group{name: " settled by a delta", within: (*Question).moved}) {
		cells := []string{row.name}
		for _, arm := range r.quiz.Arms {
			cell := "-"
			if t := r.tally(arm, row.within); t.counted > 0 {
				recall := wilson(t.right, t.counted)
				cell = fmt.Sprintf("%d/%d [%d,%d]", t.right, t.counted, points(recall.low), points(recall.high))
			}
			cells = append(cells, cell)
		}
		for _, arm := range r.quiz.Arms[1:] {
			cell := "-"
			if p := r.pairs(arm, row.within); p.count() > 0 {
				d := p.difference()
				cell = fmt.Sprintf("%+d [%+d,%+d]", points(d.value), points(d.low), points(d.high))
			}
			cells = append(cells, cell)
		}
		text += strings.Join(cells, "\t") + "\n"
	}
	return text
}

func (r *Report) faultTable() string {
	text := heads(r.quiz.Arms, "") + "\n"
	for _, row := range []struct {
		name  string
		count func(tally) int
	}{
		{"stale answers", func(t tally) int { return t.stale }},
		{"values given to foils", func(t tally) int { return t.invented }},
		{" of them numbers", func(t tally) int { return t.numeric }},
		{"left out of a reply (wrong)", func(t tally) int { return t.missing }},
		{"with no reply (not counted)", func(t tally) int { return len(r.quiz.Questions) - t.counted }},
	} {
		text += row.name
		for _, arm := range r.quiz.Arms {
			text += fmt.Sprintf("\t%d", row.count(r.tally(arm, everything)))
		}
		text += "\n"
	}
	return text
}

// Flags returns a warning for each arm that gave values to foils, which the full arm may do too.
func (r *Report) Flags() (flags []string) {
	for _, arm := range r.quiz.Arms {
		if t := r.tally(arm, foils); t.invented > 0 {
			flags = append(flags, fmt.Sprintf("%s: the reader invented values for %d of %d rows that do not exist", arm, t.invented, t.counted))
		}
	}
	return flags
}

// WriteMistakes prints each wrong answer beside the right one.
func (r *Report) WriteMistakes(out io.Writer) error {
	var text strings.Builder
	for _, prompt := range r.quiz.Prompts {
		for _, q := range prompt.Questions {
			if m := r.marks[prompt.Arm][q.Number-1]; m.counts && !m.right {
				fmt.Fprintf(&text, "%s #%d (%s, k=%d) %s: said %q, is %s", prompt.name(), q.Number, q.Topic, q.k, q.Text,
					notation.Shorten(r.answers.given[prompt.Arm][q.Number]), q.Answer)
				if m.stale {
					text.WriteString(" (stale)")
				}
				text.WriteString("\n")
			}
		}
	}
	_, err := io.WriteString(out, text.String()+"\n")
	return err
}
