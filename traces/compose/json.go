package compose

import (
	"bytes"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kernelframe/kernelframe/internal/notation"
)

// A state is made of map[string]any, []any, string, literal and, in a typed kernel, float64.

// literal is a scalar other than a string, as it is written: 1.50, true, null, none.
type literal string

// readJSON keeps what encoding/json would lose: half of a surrogate pair, and bytes that are not UTF-8.
func readJSON(state string) (any, error) {
	text, err := notation.EscapeBrokenBytes(strings.TrimPrefix(state, "\ufeff"))
	if err != nil {
		return nil, err
	}
	// The decoder would take keys that differ only in such a half for duplicates.
	return readValue(jsontext.NewDecoder(bytes.NewBufferString(text), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)))
}

func readValue(decoder *jsontext.Decoder) (any, error) {
	kind := decoder.PeekKind()
	if kind != '{' && kind != '[' {
		text, err := decoder.ReadValue()
		if kind == '"' {
			return notation.Unquote(string(text)), err
		}
		return literal(text), err
	}
	members := []any{} // of an object: each key, then its value
	_, err := decoder.ReadToken()
	for err == nil && decoder.PeekKind() != '}' && decoder.PeekKind() != ']' {
		var member any
		member, err = readValue(decoder)
		members = append(members, member)
	}
	if err == nil {
		_, err = decoder.ReadToken()
	}
	if err != nil || kind == '[' {
		return members, err
	}
	object := make(map[string]any, len(members)/2)
	for i := 0; i < len(members); i += 2 {
		object[members[i].(string)] = members[i+1]
	}
	return object, nil
}
