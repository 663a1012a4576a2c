package recall

import (
	"encoding/json"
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
	yesOrNo   = regexp.MustCompile(`(?i)^(yes|no)[,.;:] .*`)
	countNoun = regexp.MustCompile(`(?i)\s+rows?$`)
)

// number returns the value of a numeral, or nil. Large ids must not be rounded into each other.
func number(text string) *big.Rat {
	if text = strings.Replace(text, "−", "-", 1); len(text) > 2*longestValue || !numeral.MatchString(text) {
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
		return slices.ContainsFunc(readings, func(reading string) bool { return likeness(reading, value) > unlike })
	}
	m := mark{counts: true}
	// The fullest reading that is any of the question's answers decides, and a tie is stale. So taking
	// off a wrapping cannot turn an earlier answer into the right one.
	for _, reading := range readings {
		right, stale := likeness(reading, q.Answer), unlike
		for _, earlier := range q.Earlier {
			stale = max(stale, likeness(reading, earlier))
		}
		if max(right, stale) > unlike {
			m.right, m.stale = right > stale, right <= stale
			break
		}
	}
	switch {
	case q.Topic.isFoil():
		m.right = slices.ContainsFunc(readings, saysGone.MatchString)
		m.invented = !m.right && !says(notation.Unknown) && !says(q.Text)
		m.numeric = m.invented && slices.ContainsFunc(readings, func(reading string) bool { return number(reading) != nil })
	case q.Topic == RowCount && q.Answer == "0":
		m.right = m.right || says(notation.None) || says(notation.EmptyList) || says(notation.EmptyObject)
	}
	m.stale = m.stale && !m.right
	return m
}

// readings returns the answer as given, and as it is after each wrapping that models add is taken off.
// The longest comes first. None of them picks a value out of several, so "4 or 5" is wrong.
func (q *Question) readings(answer string) (readings []string) {
	keep := func(text string) {
		if answer = strings.TrimSpace(text); answer != "" {
			readings = append(readings, answer)
		}
	}
	unwrap := func() {
		for range 2 { // a line may be quoted outside its "> ", or inside it
			keep(strings.TrimPrefix(answer, ">"))
			for _, pair := range [][2]string{{"", "|"}, {"", ","}, {"**", "**"}, {"`", "`"}, {"«", "»"}, {"“", "”"}, {"'", "'"}, {`"`, `"`}} {
				inner, opens := strings.CutPrefix(answer, pair[0])
				if inner, closes := strings.CutSuffix(inner, pair[1]); opens && closes {
					var unescaped string
					if json.Unmarshal([]byte(answer), &unescaped) == nil {
						inner = unescaped
					}
					keep(inner)
				}
			}
			keep(strings.TrimSuffix(answer, "."))
		}
		keep(strings.Trim(answer, "*`| "))
	}
	keep(answer)
	unwrap()
	if _, after, echoed := strings.Cut(answer, q.Text); echoed {
		after = strings.TrimLeft(after, "*`?|:=→—– \t")
		for _, verb := range []string{"is ", "has ", "- ", "-> "} {
			after = strings.TrimPrefix(after, verb)
		}
		keep(after)
		unwrap()
	}
	if places := remark.FindAllStringIndex(answer, -1); places != nil && !q.Topic.asksForLine() {
		whole := answer
		for _, place := range places[:min(len(places), 4)] {
			keep(whole[:place[0]])
			unwrap()
		}
	}
	if q.Topic == RowCount {
		keep(countNoun.ReplaceAllString(answer, ""))
	}
	if q.Topic.isYesOrNo() {
		keep(yesOrNo.ReplaceAllString(answer, "$1"))
	}
	slices.SortStableFunc(readings, func(a, b string) int { return len(b) - len(a) })
	return readings
}

// How like a reading is to an answer.
const (
	unlike    = iota
	loose     // but for case, or a line's bullet
	sameValue // but for quotes, or how a number is spelled
	identical
)

// likeness compares a reading with a line, or with a value as a frame writes it.
func likeness(reading, written string) int {
	if reading == written {
		return identical
	}
	if a, b := number(reading), number(written); a != nil && b != nil && a.Cmp(b) == 0 {
		return sameValue
	}
	if strings.HasPrefix(written, `"`) && notation.QuotedLen(written) == len(written) {
		_ = json.Unmarshal([]byte(written), &written) // a line that only looks like a JSON string stays as it is
	}
	switch {
	case reading == written:
		return sameValue
	case strings.EqualFold(reading, written), strings.EqualFold("- "+reading, written):
		return loose
	}
	return unlike
}
