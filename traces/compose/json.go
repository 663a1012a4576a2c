package compose

import (
	"errors"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/kernelframe/kernelframe/internal/notation"
)

// literal is a scalar other than a string, as it is written: 1.50, true, null. The rest of a state is
// made of map[string]any, []any, string and, in a typed kernel, traces.TypedScalar.
type literal string

// asWritten keeps what a decoder would lose: how a number is spelled, and half of a surrogate pair in a key or a value.
var asWritten = json.WithUnmarshalers(json.JoinUnmarshalers(
	json.UnmarshalFunc(func(text []byte, into *string) error {
		*into = notation.Unquote(string(text))
		return nil
	}),
	json.UnmarshalFromFunc(func(decoder *jsontext.Decoder, into *any) error {
		if kind := decoder.PeekKind(); kind == '{' || kind == '[' || kind == '"' {
			return errors.ErrUnsupported
		}
		text, err := decoder.ReadValue()
		*into = literal(text)
		return err
	})))

func readJSON(text string) (state any, err error) {
	if text, err = notation.EscapeBrokenBytes(strings.TrimPrefix(text, "\ufeff")); err == nil {
		// The decoder would take keys that differ only in such a half for duplicates.
		err = json.Unmarshal([]byte(text), &state, asWritten, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	}
	return state, err
}
