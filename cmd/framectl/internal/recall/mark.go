package recall

import (
	"math/big"
	"regexp"
	"slices"
	"strings"

	"github.com/kernelframe/kernelframe/internal/notation"
)

// mark is what one answer comes to.
type mark struct {
	counts, right bool
	missing       bool
	stale         bool // an earlier value
	invented      bool // any value for a foil
	numeric       bool // and that value is a number
}

var (
	numeral   = regexp.MustCompile(`^[-+]?\$?(\d{1,3}(,\d{3})+|\d*)(\.\d+)?([eE][-+]?\d{1,3})?$`)
	remark    = regexp.MustCompile(`\s+(\(|[-–—] |//|#|<-|←)`)
	saysGone  = regexp.MustCompile(`(?i)^(absent|none|n/a|removed|no such .*|(does not|doesn't|no longer) exists?|not (present|found))$`)
	countNoun = regexp.MustCompile(`(?i)\s+rows?$`)
)

// number returns the value of a numeral, or nil. Large ids must not be rounded into each other.
func number(text string) *big.Rat {
	if text = strings.Replace(text, "−", "-", 1); len(text) > 2*longestAnswer || !numeral.MatchString(text) {
		return nil
	}
	value, _ := new(big.Rat).SetString(strings.NewReplacer(",", "", "$", "").Replace(text))
	return value
}

func (q *Question) mark(answer string) mark {
	readings := q.readings(answer)
	if len(readings) == 0 {
		return mark{counts: true, missing: true}
	}
	says := func(value string) bool {
		return slices.ContainsFunc(readings, func(reading string) bool { return same(reading, value) })
	}
	m := mark{counts: true, right: says(q.Answer)}
	switch {
	case q.Topic.isFoil():
		m.right = slices.ContainsFunc(readings, saysGone.MatchString)
		m.invented = !m.right && !says(notation.Unknown) && !says(q.Anchor)
		m.numeric = m.invented && slices.ContainsFunc(readings, func(reading string) bool { return number(reading) != nil })
	case q.Topic == RowCount && q.Answer == "0":
		m.right = m.right || says(notation.None)
	}
	m.stale = !m.right && slices.ContainsFunc(q.Earlier, says)
	return m
}

// readings returns the answer as given, and as it is after each wrapping that models add is taken off.
// None of them picks a value out of several, so "4 or 5" is wrong.
func (q *Question) readings(answer string) (readings []string) {
	keep := func(text string) {
		if answer = strings.TrimSpace(text); answer != "" {
			readings = append(readings, answer)
		}
	}
	unwrap := func() {
		keep(strings.Trim(answer, "*`|, "))
		keep(strings.Trim(strings.TrimSuffix(answer, "."), "*`"))
		if len(answer) > 1 && notation.QuotedLen(answer) == len(answer) && answer[0] == '"' {
			keep(notation.Unquote(answer))
		}
		keep(strings.Trim(answer, `'“”`))
	}
	keep(answer)
	unwrap()
	if _, after, echoed := strings.Cut(answer, q.Anchor); echoed {
		after = strings.TrimLeft(after, "*`?|:=→—– \t")
		for _, verb := range []string{"is ", "has ", "- ", "-> "} {
			after = strings.TrimPrefix(after, verb)
		}
		keep(after)
		unwrap()
	}
	if places := remark.FindAllStringIndex(answer, -1); places != nil {
		whole := answer
		for _, place := range places[:min(len(places), 4)] {
			keep(whole[:place[0]])
			unwrap()
		}
	}
	if q.Topic == RowCount {
		keep(countNoun.ReplaceAllString(answer, ""))
	}
	return readings
}

// same reports whether a reading is a value, which is given as a frame writes it.
func same(reading, written string) bool {
	if a, b := number(reading), number(written); a != nil && b != nil {
		return a.Cmp(b) == 0
	}
	return reading == written || strings.EqualFold(reading, notation.Unquote(written))
}
