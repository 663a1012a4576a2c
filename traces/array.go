package traces

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

var plainKey = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// arrayHint returns advice if a value could as well have been meant as a list of turns: it is an array
// of objects, or an object with just one such array. Otherwise it returns "".
func arrayHint(value jsontext.Value) string {
	const hint = "is one JSON %s of %d objects, and was read as one turn. If each object is a turn, split it: jq -c '.%s[]' FILE > trace.jsonl"
	var members map[string]jsontext.Value
	var hints []string
	if count := objectsIn(value); count > 0 {
		return fmt.Sprintf(hint, "array", count, "")
	}
	_ = json.Unmarshal(value, &members, lenient...) // any other value has none
	for key, member := range members {
		if !plainKey.MatchString(key) {
			key = `["KEY"]`
		}
		if count := objectsIn(member); count > 0 {
			hints = append(hints, fmt.Sprintf(hint, "object with an array", count, key))
		}
	}
	if len(hints) != 1 {
		return ""
	}
	return hints[0]
}

// objectsIn returns how many members a JSON array has if all are objects, and otherwise 0.
func objectsIn(value jsontext.Value) int {
	var members []jsontext.Value
	if json.Unmarshal(value, &members, lenient...) != nil || slices.ContainsFunc(members, func(m jsontext.Value) bool { return m.Kind() != '{' }) {
		return 0
	}
	return len(members)
}
