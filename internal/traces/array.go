package traces

import (
	"bytes"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"
)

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

// Doubt returns a warning if all that was read is one array of objects, which could as well have been
// meant as a list of wakes. Otherwise it returns "".
func (t *Trace) Doubt() string {
	if t.wakes != 1 || t.objects == 0 {
		return ""
	}
	return fmt.Sprintf("%s is one JSON array of %d objects, and was read as one wake. "+
		"If each object is a wake, split it: jq -c '.[]' FILE > trace.jsonl", t.name, t.objects)
}
