package recall

import (
	"fmt"
	"slices"
	"strings"
)

// Outcome is a verdict. The greater of two is the worse.
type Outcome int

// The outcomes.
const (
	Pass Outcome = iota
	Inconclusive
	Fail
)

func (o Outcome) String() string { return [...]string{"pass", "inconclusive", "FAIL"}[o] }

const (
	// NearK is the limit of the first verdict, and FarK that of the second.
	NearK, FarK = 3, maxK
	// fewestPairs is how many answers a topic needs before any interval is trusted.
	fewestPairs = 10
	// readable is the recall that the full arm needs to be a standard for the others.
	readable = 0.8
)

// Report is a graded quiz.
type Report struct {
	quiz    *Quiz
	answers *Answers
	margin  float64
	marks   [len(Arms)][]mark // by question
}

// Grade marks the answers. To pass, a delta arm must be shown to be within margin of the full arm.
func Grade(answers *Answers, margin float64) *Report {
	r := &Report{quiz: answers.quiz, answers: answers, margin: margin}
	for _, arm := range Arms {
		r.marks[arm] = make([]mark, len(r.quiz.Questions))
	}
	for i := range r.quiz.Prompts {
		if prompt := &r.quiz.Prompts[i]; answers.Replied(prompt) {
			for _, question := range prompt.Questions {
				r.marks[prompt.Arm][question.Number-1] = question.mark(answers.given[prompt.Arm][question.Number])
			}
		}
	}
	return r
}

// tally adds up marks.
type tally struct{ counted, right, missing, stale, invented, numeric int }

func (r *Report) tally(arm Arm, within func(*Question) bool) (t tally) {
	add := func(to *int, yes bool) {
		if yes {
			*to++
		}
	}
	for i, m := range r.marks[arm] {
		if within(&r.quiz.Questions[i]) {
			add(&t.counted, m.counts)
			add(&t.right, m.right)
			add(&t.missing, m.missing)
			add(&t.stale, m.stale)
			add(&t.invented, m.invented)
			add(&t.numeric, m.numeric)
		}
	}
	return t
}

func (r *Report) pairs(arm Arm, within func(*Question) bool) (p pairs) {
	for i, m := range r.marks[arm] {
		if full := r.marks[Full][i]; m.counts && full.counts && within(&r.quiz.Questions[i]) {
			p.add(m.right, full.right)
		}
	}
	return p
}

func about(topic Topic) func(*Question) bool {
	return func(q *Question) bool { return q.Topic == topic }
}

// judge compares a delta arm with the full arm, and says why if it does not pass.
func (r *Report) judge(p pairs) (Outcome, string) {
	switch difference := p.difference(); {
	case p.count() < fewestPairs:
		return Inconclusive, "too few answers"
	case p.full().value < readable:
		return Inconclusive, "the reader cannot read the full arm"
	case difference.high < 0:
		return Fail, "below the full arm"
	case difference.low <= -r.margin:
		return Inconclusive, fmt.Sprintf("too few answers to rule out a loss of %.3g points", 100*r.margin)
	}
	return Pass, ""
}

// Verdict judges a delta arm at every k up to a limit.
func (r *Report) Verdict(arm Arm, limit int) (worst Outcome, why string) {
	var reasons []string
	places := map[string][]string{}
	for _, topic := range append(slices.Clone(ks), OtherK) {
		outcome, reason := r.judge(r.pairs(arm, about(topic)))
		// The ks in between can fail the second verdict, but no trace is bound to have them.
		if counts := int(topic) <= limit || topic == OtherK && limit == FarK && outcome == Fail; !counts || outcome < worst {
			continue
		}
		if outcome > worst {
			worst, reasons = outcome, nil
		}
		if !slices.Contains(reasons, reason) {
			reasons = append(reasons, reason)
		}
		places[reason] = append(places[reason], topic.String())
	}
	if worst == Pass {
		return Pass, ""
	}
	for i, reason := range reasons {
		reasons[i] += " at " + strings.Join(places[reason], ", ")
	}
	return worst, strings.Join(reasons, "; ")
}

// Worst returns the worst verdict of all.
func (r *Report) Worst() (worst Outcome) {
	for _, arm := range Arms[Fields:] {
		outcome, _ := r.Verdict(arm, FarK)
		worst = max(worst, outcome)
	}
	return worst
}
