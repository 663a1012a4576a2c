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
	// plenty is how many questions a topic needs before it must pass. With fewer it can only fail.
	plenty = 30
	// readable is the recall that the full arm needs to be a standard for the others.
	readable = 0.8
)

// Report is a graded quiz.
type Report struct {
	quiz    *Quiz
	answers *Answers
	margin  float64
	marks   [len(armTable)][]mark // by question
}

// Grade marks the answers. To pass, a delta arm must be shown to be within margin of the full arm.
func Grade(answers *Answers, margin float64) *Report {
	r := &Report{quiz: answers.quiz, answers: answers, margin: margin}
	for _, arm := range r.quiz.Arms {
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

// judge compares a delta arm with the full arm, and says why if it does not pass.
func (r *Report) judge(p pairs) (Outcome, string) {
	switch difference := p.difference(); {
	case p.count() > 0 && p.full().value < readable:
		return Inconclusive, "the reader cannot read the full arm"
	case difference.high < 0:
		return Fail, "below the full arm"
	case p.count() < fewestPairs:
		return Inconclusive, "too few answers"
	case difference.low <= -r.margin:
		return Inconclusive, fmt.Sprintf("too few answers to rule out a loss of %.3g points", 100*r.margin)
	}
	return Pass, ""
}

// group is a set of questions that is reported and judged together.
type group struct {
	name   string
	within func(*Question) bool
	needed bool // for a pass
}

// groups returns the bands of k up to a limit, then each topic and each kind of lapse that has questions in them.
func (r *Report) groups(limit int) (groups []group) {
	for _, b := range bands {
		if b.high <= limit {
			groups = append(groups, group{fmt.Sprintf("k=%d-%d", b.low, b.high), b.has, true})
		}
	}
	add := func(name string, has func(*Question) bool) {
		within := func(q *Question) bool { return has(q) && (limit == FarK || band{0, limit}.has(q)) }
		if n := count(r.quiz.Questions, within); n > 0 {
			groups = append(groups, group{name, within, n >= plenty})
		}
	}
	for topic := range topicCount {
		add(topic.String(), func(q *Question) bool { return q.Topic == topic })
	}
	for _, kind := range []lapseKind{wentBack, cameAndWent} {
		add(kind.String(), kind.has)
	}
	return groups
}

// Verdict judges a delta arm on the questions with k up to a limit.
func (r *Report) Verdict(arm Arm, limit int) (worst Outcome, why string) {
	var reasons []string
	places := map[string][]string{}
	for _, g := range r.groups(limit) {
		outcome, reason := r.judge(r.pairs(arm, g.within))
		if !g.needed && outcome != Fail || outcome < worst {
			continue
		}
		if outcome > worst {
			worst, reasons = outcome, nil
		}
		if !slices.Contains(reasons, reason) {
			reasons = append(reasons, reason)
		}
		places[reason] = append(places[reason], g.name)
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
	for _, arm := range r.quiz.Arms[1:] {
		outcome, _ := r.Verdict(arm, FarK)
		worst = max(worst, outcome)
	}
	return worst
}
