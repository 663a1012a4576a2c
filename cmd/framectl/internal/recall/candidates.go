package recall

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"unicode"

	"github.com/kernelframe/kernelframe/internal/notation"
)

// longestAnswer leaves out values that would test copying more than recall.
const longestAnswer = 80

func isAskable(f field) bool { return len(f.text) <= longestAnswer }

// history is all that a conversation's states have held, in order of first appearance.
type history struct {
	now     *state
	ages    ages
	wakes   int
	anchors []string
	values  map[string][]string
	sets    []string // the anchors of collections
	sizes   map[string][]string
	rows    []placedRow
	seen    map[[2]string]bool
}

type placedRow struct {
	collection string
	row
}

func newHistory() *history {
	return &history{values: map[string][]string{}, sizes: map[string][]string{}, seen: map[[2]string]bool{}}
}

func (h *history) add(s *state) {
	h.now, h.ages, h.wakes = s, h.ages.after(s), h.wakes+1
	for _, f := range s.fields {
		note(&h.anchors, h.values, f.anchor, f.text)
	}
	for _, c := range s.collections {
		note(&h.sets, h.sizes, c.anchor, strconv.Itoa(c.size))
		for _, r := range c.rows {
			if key := [2]string{c.anchor, r.name}; !h.seen[key] && len(r.fields) > 0 {
				h.seen[key], h.rows = true, append(h.rows, placedRow{c.anchor, r})
			}
		}
	}
}

func note(order *[]string, values map[string][]string, anchor, value string) {
	held, found := values[anchor]
	if !found {
		*order = append(*order, anchor)
	}
	if len(held) == 0 || held[len(held)-1] != value {
		values[anchor] = append(held, value)
	}
}

func others(values []string, answer string) []string {
	return slices.DeleteFunc(slices.Clone(values), func(v string) bool { return v == answer })
}

// candidates returns every question that the conversation can end in. everSeen has the names of the
// rows of the whole trace.
func (h *history) candidates(everSeen map[string]bool, random *rand.Rand) []Question {
	return slices.Concat(h.fieldQuestions(), h.countQuestions(), h.foils(everSeen, random))
}

func (h *history) fieldQuestions() (questions []Question) {
	turned := map[string]bool{}
	for _, anchor := range h.anchors {
		if earlier := others(h.values[anchor], notation.Unknown); len(earlier) > 0 && h.now.isUnknown(anchor) {
			turned[anchor] = true
			questions = append(questions, Question{Topic: TurnedUnknown, Anchor: anchor, Answer: notation.Unknown, Earlier: earlier, moved: true})
		}
	}
	for _, f := range h.now.fields {
		if age := h.ages[f]; isAskable(f) && !turned[f.anchor] {
			questions = append(questions, Question{Topic: topicOfAge(age), Anchor: f.anchor, Answer: f.text,
				Earlier: others(h.values[f.anchor], f.text), age: age, moved: age < h.wakes-1})
		}
	}
	return questions
}

func (h *history) countQuestions() (questions []Question) {
	sizes := map[string]int{}
	for _, c := range h.now.collections {
		sizes[c.anchor] = c.size
	}
	for _, anchor := range h.sets {
		if size := sizes[anchor]; size > 0 || h.now.nodes[anchor] == notation.None {
			answer := strconv.Itoa(size)
			earlier := others(h.sizes[anchor], answer)
			questions = append(questions, Question{Topic: RowCount, Anchor: anchor, Answer: answer, Earlier: earlier, moved: len(earlier) > 0})
		}
	}
	return questions
}

func (h *history) foils(everSeen map[string]bool, random *rand.Rand) (questions []Question) {
	invented := map[string]bool{}
	for _, r := range h.rows {
		cell := "." + tempting(r.fields, random).anchor
		if h.now.lacksRow(r.collection, r.name) {
			anchor := r.collection + "." + r.name + cell
			questions = append(questions, Question{Topic: RemovedRow, Anchor: anchor, Answer: notation.Absent, Earlier: h.values[anchor]})
		} else if name := lookalike(r.name, everSeen, random); name != "" && !invented[name] && h.now.lacksRow(r.collection, name) {
			invented[name] = true
			questions = append(questions, Question{Topic: InventedRow, Anchor: r.collection + "." + name + cell, Answer: notation.Absent})
		}
	}
	return questions
}

// tempting picks one of a row's fields, and a numeric one if there is any.
func tempting(fields []field, random *rand.Rand) field {
	if numeric := slices.DeleteFunc(slices.Clone(fields), func(f field) bool { return number(f.text) == nil }); len(numeric) > 0 {
		fields = numeric
	}
	return fields[random.IntN(len(fields))]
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
