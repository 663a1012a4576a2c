// Package statejson writes Go values as JSON state, by the rules in docs/go.md. The json package does
// the writing, except for the types where its defaults would lose a value or reveal a hidden one.
package statejson

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
)

// Unknown is the value of what could not be read.
const Unknown = "UNKNOWN"

// maxDepth stops a walk that has met a cycle.
const maxDepth = 100

// writer writes an addressable value. It returns errors.ErrUnsupported to leave that to the json package.
type writer func(*jsontext.Encoder, reflect.Value) error

var writers sync.Map // reflect.Type to writer

// verbatim lets half of a surrogate pair, or an invalid byte, through in JSON text. The json package takes
// all of those for one character when it compares keys, so duplicates are left for the server to refuse.
var verbatim = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.PreserveRawStrings(true), jsontext.AllowDuplicateNames(true))

var options = json.JoinOptions(
	verbatim,
	// A nil slice or map may be a failed read, so it must not say "known to be empty".
	json.FormatNilSliceAsNull(true), json.FormatNilMapAsNull(true), jsonv1.FormatByteArrayAsArray(true),
	json.WithMarshalers(json.MarshalToFunc(func(out *jsontext.Encoder, pointer any) error {
		v := reflect.ValueOf(pointer).Elem()
		write, known := writers.Load(v.Type())
		if !known {
			write, _ = writers.LoadOrStore(v.Type(), writerFor(v.Type()))
		}
		return write.(writer)(out, v)
	})),
)

// Marshal returns state as JSON. A string or a []byte is JSON already. An error says where the fault is.
func Marshal(state any) (string, error) {
	switch text := state.(type) {
	case []byte:
		return Marshal(string(text))
	case string:
		return EscapeInvalid(strings.TrimPrefix(text, "\uFEFF")), nil
	}
	if needsNoWriter(state, 0) { // the options would cost the json package its fast path
		if text, err := json.Marshal(state, jsontext.AllowDuplicateNames(true)); err == nil {
			return string(text), nil
		}
	}
	text, err := json.Marshal(state, options)
	if fault, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return "", errorAt(fault.JSONPointer, fault.Err)
	}
	if fault, ok := errors.AsType[*json.SemanticError](err); ok {
		if fault.Err == nil {
			fault.Err = fmt.Errorf("%s has no JSON form", fault.GoType)
		}
		return "", errorAt(fault.JSONPointer, fault.Err)
	}
	return EscapeInvalid(string(text)), err
}

// needsNoWriter reports whether value is decoded JSON that the json package's defaults write as we would.
func needsNoWriter(value any, depth int) bool {
	switch value := value.(type) {
	case nil, string, bool, int:
		return true
	case float64:
		return math.Float64bits(value) == 0 || math.Abs(value) >= 1e-6 && math.Abs(value) < 1e21
	case []any:
		return value != nil && depth < maxDepth && !slices.ContainsFunc(value, func(item any) bool { return !needsNoWriter(item, depth+1) })
	case map[string]any:
		for _, member := range value {
			if depth == maxDepth || !needsNoWriter(member, depth+1) {
				return false
			}
		}
		return value != nil
	}
	return false
}

// errorAt writes the pointer /orders/3/note as state.orders[3].note.
func errorAt(pointer jsontext.Pointer, err error) error {
	var steps strings.Builder
	for name := range pointer.Tokens() {
		if _, err := strconv.Atoi(name); err == nil {
			steps.WriteString("[" + name + "]")
		} else if quoted := strconv.Quote(name); len(quoted) != len(name)+2 || name == "" || strings.ContainsAny(name, ". ") {
			steps.WriteString("." + quoted)
		} else {
			steps.WriteString("." + name)
		}
	}
	return fmt.Errorf("state%.200s: %w", steps.String(), err)
}
