package recall

import (
	"math/rand/v2"
	"slices"
	"strings"
	"unicode"

	"github.com/kernelframe/kernelframe/internal/notation"
	"github.com/kernelframe/kernelframe/kernel"
	"github.com/kernelframe/kernelframe/traces"
)

// history follows every fact of a conversation through its turns.
type history struct {
	states  []*state  // without their facts
	records []*record // in order of first appearance
}

type record struct {
	fact             // as it last stood
	answers []string // at each turn, or "" where that cannot be said
	since   int      // the turn before it first appears, from which it can be asked
}

func (s *survey) history(part stretch) *history {
	var builder kernel.Builder
	h, byText := &history{}, map[string]*record{}
	for i, turn := range s.within(part) {
		root, _ := traces.Tree(&builder, turn.request) // the survey has read it already
		now := readState(root)
		for _, f := range now.facts {
			r := byText[f.text]
			if r == nil {
				r = &record{since: max(i-1, 0)}
				for _, earlier := range h.states {
					r.answers = append(r.answers, earlier.answerTo(f))
				}
				h.records, byText[f.text] = append(h.records, r), r
			}
			r.fact, r.answers = f, append(r.answers[:i], f.answer)
		}
		for _, r := range h.records {
			if len(r.answers) == i {
				r.answers = append(r.answers, now.answerTo(r.fact))
			}
		}
		h.states = append(h.states, &state{forms: now.forms})
	}
	return h
}

// candidates returns every question that the conversation can end in. everSeen has the names of the
// rows of the whole trace.
func (h *history) candidates(everSeen map[string]bool, random *rand.Rand) (questions []*question) {
	last := len(h.states) - 1
	now := h.states[last]
	for _, r := range h.records {
		q := &question{record: *r}
		if q.answer = r.answers[last]; q.answer == "" {
			continue
		}
		for last-q.k > r.since && r.answers[last-q.k-1] == q.answer {
			q.k++
		}
		q.earlier = slices.DeleteFunc(slices.Compact(slices.Clone(r.answers[r.since:])), func(a string) bool { return a == "" || a == q.answer })
		switch {
		case q.topic != field:
		case q.answer == notation.Unknown && len(q.earlier) > 0:
			q.topic = turnedUnknown
		case now.lacksRow(r.in):
			q.topic, q.subject = removedRow, r.in.rowPath()
		case r.in.row != "" && r.text != r.in.rowPath():
			foil := r.in
			if foil.row = lookalike(foil.row, everSeen, random); now.lacksRow(foil) {
				text := foil.rowPath() + strings.TrimPrefix(r.text, r.in.rowPath())
				questions = append(questions, &question{record: record{fact: fact{topic: unseenRow, text: text, answer: notation.Absent, subject: r.in.rowPath()}}})
			}
		}
		questions = append(questions, q)
	}
	return questions
}

// lookalike returns a name that the trace never has, made by changing one of a real name's digits or
// else by adding one. It returns "" if it finds none.
func lookalike(name string, everSeen map[string]bool, random *rand.Rand) string {
	const tries = 8
	for try := range tries {
		letters := []rune(notation.Unquote(name))
		var digits []int
		for i, letter := range letters {
			if unicode.IsDigit(letter) {
				digits = append(digits, i)
			}
		}
		if digit := '1' + random.Int32N(9); len(digits) > 0 && try < tries/2 {
			letters[digits[random.IntN(len(digits))]] = digit
		} else {
			letters = append(letters, digit)
		}
		if made := notation.Name(string(letters)); !everSeen[made] {
			return made
		}
	}
	return ""
}
