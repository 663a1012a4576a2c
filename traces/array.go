package traces

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"

	"github.com/go-json-experiment/json/jsontext"
)

var plainKey = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// arrayHint returns advice if a value could as well have been meant as a list of wakes: it is an array
// of objects, or an object with just one such array. Otherwise it returns "".
func arrayHint(value []byte) string {
	const hint = "is one JSON %s of %d objects, and was read as one wake. If each object is a wake, split it: jq -c '%s[]' FILE > trace.jsonl"
	if count := objectsIn(value); count > 0 {
		return fmt.Sprintf(hint, "array", count, ".")
	}
	decoder := jsontext.NewDecoder(bytes.NewReader(value), lenient...)
	if token, err := decoder.ReadToken(); err != nil || token.Kind() != '{' {
		return ""
	}
	found := ""
	for decoder.PeekKind() == '"' {
		token, _ := decoder.ReadToken() // the value has been read once, so it is sound
		key := token.String()
		member, _ := decoder.ReadValue()
		count := objectsIn(member)
		if count == 0 {
			continue
		}
		if found != "" {
			return ""
		}
		if !plainKey.MatchString(key) {
			key = `["KEY"]`
		}
		found = fmt.Sprintf(hint, "object with an array", count, "."+key)
	}
	return found
}

// NotAnArray refuses an array where one message should be.
func NotAnArray(value jsontext.Value) error {
	if value.Kind() == '[' {
		return errors.New("it is a JSON array, so split it: jq -c '.[]' FILE > split.jsonl")
	}
	return nil
}

// objectsIn returns how many members a JSON array has if all are objects, and otherwise 0.
func objectsIn(value []byte) (count int) {
	decoder := jsontext.NewDecoder(bytes.NewReader(value), lenient...)
	if token, err := decoder.ReadToken(); err != nil || token.Kind() != '[' {
		return 0
	}
	for decoder.PeekKind() == '{' && decoder.SkipValue() == nil {
		count++
	}
	if decoder.PeekKind() != ']' {
		return 0
	}
	return count
}
