package recall

import (
	"encoding/json"
	"math/big"
	"regexp"
	"slices"
	"strings"

	"github.com/kernelframe/kernelframe/internal/notation"
)

// mark is what one answer comes to, as a set of these.
type mark uint8

const (
	counted mark = 1 << iota // its prompt had a reply
	right
	missing
	stale    // an earlier value
	invented // any value for a foil
	numeric  // and that value is a number
)

func (m mark) is(other mark) bool { return m&other != 0 }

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

func (q *question) mark(answer string) mark {
	readings, m := q.readings(answer), counted
	says := func(value string) bool {
		return slices.ContainsFunc(readings, func(reading string) bool { return likeness(reading, value) > unlike })
	}
	switch isFoil := q.topic.isFoil(); {
	case len(readings) == 0:
		return counted | missing
	case isFoil && slices.ContainsFunc(readings, saysGone.MatchString),
		q.topic == rowCount && q.answer == "0" && (says(notation.None) || says(notation.EmptyList) || says(notation.EmptyObject)):
		return counted | right
	case isFoil && !says(notation.Unknown) && !says(q.text):
		if m |= invented; slices.ContainsFunc(readings, func(reading string) bool { return number(reading) != nil }) {
			m |= numeric
		}
	}
	// The fullest reading that is any of the question's answers decides, and a tie is stale. So taking
	// off a wrapping cannot turn an earlier answer into the right one.
	for _, reading := range readings {
		before := unlike
		for _, earlier := range q.earlier {
			before = max(before, likeness(reading, earlier))
		}
		if likeness(reading, q.answer) > before {
			return m | right
		} else if before > unlike {
			return m | stale
		}
	}
	return m
}

// readings returns the answer as given, and as it is after each wrapping that models add is taken off.
// The longest comes first. None of them picks a value out of several, so "4 or 5" is wrong.
func (q *question) readings(answer string) (readings []string) {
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
	if _, after, echoed := strings.Cut(answer, q.text); echoed {
		after = strings.TrimLeft(after, "*`?|:=→—– \t")
		for _, verb := range []string{"is ", "has ", "- ", "-> "} {
			after = strings.TrimPrefix(after, verb)
		}
		keep(after)
		unwrap()
	}
	if places := remark.FindAllStringIndex(answer, -1); places != nil && q.topic != wording && q.topic != nextLine {
		whole := answer
		for _, place := range places[:min(len(places), 4)] {
			keep(whole[:place[0]])
			unwrap()
		}
	}
	if q.topic == rowCount {
		keep(countNoun.ReplaceAllString(answer, ""))
	}
	if q.topic.isYesOrNo() {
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
