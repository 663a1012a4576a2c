package recall

import (
	"math/rand/v2"
	"slices"
	"strings"
	"unicode"

	"github.com/kernelframe/kernelframe/internal/notation"
)

// history follows every fact of a conversation through its wakes.
type history struct {
	now     *state
	earlier []*state // without their facts
	wakes   int
	records []*record // in order of first appearance
	byText  map[string]*record
}

type record struct {
	fact             // as it last stood
	answers []string // at each wake, from the one before it first appears
	known   []string // the same, from the first wake on, where that can be said
}

func (h *history) add(s *state) {
	for _, f := range s.facts {
		r := h.byText[f.text]
		if r == nil {
			r = &record{answers: make([]string, h.wakes)}
			for _, earlier := range h.earlier {
				r.known = append(r.known, earlier.answerTo(f))
			}
			if h.wakes > 0 {
				r.answers[h.wakes-1] = h.now.answerTo(f)
			}
			h.records, h.byText[f.text] = append(h.records, r), r
		}
		r.fact, r.answers = f, append(r.answers[:h.wakes], f.answer)
	}
	for _, r := range h.records {
		if len(r.answers) == h.wakes {
			r.answers = append(r.answers, s.answerTo(r.fact))
		}
		r.known = append(r.known, r.answers[h.wakes])
	}
	h.earlier = append(h.earlier, &state{forms: s.forms})
	h.now, h.wakes = s, h.wakes+1
}

// candidates returns every question that the conversation can end in. everSeen has the names of the
// rows of the whole trace.
func (h *history) candidates(everSeen map[string]bool, random *rand.Rand) (questions []Question) {
	for _, r := range h.records {
		q := Question{Topic: r.topic, Text: r.text, Answer: r.answers[h.wakes-1], subject: r.subject, answers: r.answers, known: r.known}
		if q.Answer == "" {
			continue
		}
		for q.moved() && r.answers[h.wakes-2-q.k] == q.Answer {
			q.k++
		}
		q.Earlier = slices.DeleteFunc(slices.Compact(slices.Clone(r.answers)), func(a string) bool { return a == "" || a == q.Answer })
		switch {
		case q.Topic != Field:
		case q.Answer == notation.Unknown && len(q.Earlier) > 0:
			q.Topic = TurnedUnknown
		case h.now.lacksRow(r.in):
			q.Topic, q.subject = RemovedRow, r.in.rowPath()
		case r.in.row != "" && r.text != r.in.rowPath():
			foil := r.in
			if foil.row = lookalike(foil.row, everSeen, random); h.now.lacksRow(foil) {
				questions = append(questions, Question{Topic: InventedRow, Answer: notation.Absent, subject: r.in.rowPath(),
					Text: foil.rowPath() + strings.TrimPrefix(r.text, r.in.rowPath())})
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
