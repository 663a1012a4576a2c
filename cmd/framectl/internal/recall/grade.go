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

// ExitCode lets a script tell a verdict from an error, whose status is 1.
func (o Outcome) ExitCode() int { return [...]int{Pass: 0, Inconclusive: 3, Fail: 2}[o] }

const (
	fewestPairs = 10  // answers that a topic needs before any interval is trusted
	plenty      = 30  // questions that a topic needs before it must pass; with fewer it can only fail
	readable    = 0.8 // the recall that the full arm needs to be a standard for the others
)

// Report is a graded quiz.
type Report struct {
	*Quiz
	margin float64
	marks  map[Arm]map[*question]mark
}

// Grade marks the answers. To pass, a delta arm must be shown to be within margin of the full arm.
func (z *Quiz) Grade(margin float64) *Report {
	r := &Report{z, margin, map[Arm]map[*question]mark{full: {}, fields: {}, compact: {}, checkpointed: {}}}
	for _, prompt := range z.Prompts {
		for _, q := range prompt.questions {
			if z.hasReply(prompt) {
				r.marks[prompt.arm][q] = q.mark(z.said[prompt.arm][q.number])
			}
		}
	}
	return r
}

// count returns how many of some questions have a mark in an arm.
func (r *Report) count(arm Arm, questions []*question, m mark) int {
	return len(where(questions, func(q *question) bool { return r.marks[arm][q].is(m) }))
}

func (r *Report) pairs(arm Arm, questions []*question) pairs {
	answered := where(questions, func(q *question) bool { return r.marks[arm][q].is(counted) && r.marks[full][q].is(counted) })
	rightInFull := where(answered, func(q *question) bool { return r.marks[full][q].is(right) })
	return pairs{all: len(answered), delta: r.count(arm, answered, right), full: len(rightInFull), both: r.count(arm, rightInFull, right)}
}

// judge compares a delta arm with the full arm, and says why if it does not pass.
func (r *Report) judge(p pairs) (Outcome, string) {
	switch difference := p.difference(); {
	case p.all > 0 && wilson(p.full, p.all).value < readable:
		return Inconclusive, "the reader cannot read the full arm"
	case difference.high < 0:
		return Fail, "below the full arm"
	case p.all < fewestPairs:
		return Inconclusive, "too few answers"
	case difference.low <= -r.margin:
		return Inconclusive, fmt.Sprintf("too few answers to rule out a loss of %.3g points", 100*r.margin)
	}
	return Pass, ""
}

// group is a set of questions that is reported and judged together.
type group struct {
	name      string
	questions []*question
	needed    bool // for a pass
}

// groups returns the bands of k up to a limit, then each topic and each kind of lapse that has questions in them.
func (r *Report) groups(limit int) (groups []group) {
	for _, b := range bands {
		if b.high <= limit {
			groups = append(groups, group{fmt.Sprintf("k=%d-%d", b.low, b.high), where(r.questions, b.has), true})
		}
	}
	add := func(name string, has func(*question) bool) {
		if found := where(r.questions, func(q *question) bool { return has(q) && (limit == maxK || band{0, limit}.has(q)) }); len(found) > 0 {
			groups = append(groups, group{name, found, len(found) >= plenty})
		}
	}
	for _, t := range topics {
		add(string(t), t.has)
	}
	add(string(wentBack), wentBack.has)
	add(string(cameAndWent), cameAndWent.has)
	return groups
}

// verdict judges a delta arm on the questions with k up to a limit.
func (r *Report) verdict(arm Arm, limit int) (worst Outcome, why string) {
	var reasons [Fail + 1][]string
	places := map[string][]string{}
	for _, g := range r.groups(limit) {
		if outcome, reason := r.judge(r.pairs(arm, g.questions)); outcome == Fail || outcome == Inconclusive && g.needed {
			if worst, places[reason] = max(worst, outcome), append(places[reason], g.name); !slices.Contains(reasons[outcome], reason) {
				reasons[outcome] = append(reasons[outcome], reason)
			}
		}
	}
	for i, reason := range reasons[worst] {
		reasons[worst][i] += " at " + strings.Join(places[reason], ", ")
	}
	return worst, strings.Join(reasons[worst], "; ")
}
