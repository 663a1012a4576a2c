// Package statejson writes Go values as JSON state, by the rules in docs/go.md. It walks them itself, since
// the json package's defaults would lose values or reveal hidden ones, and its hooks cost more than the writing.
package statejson

import (
	"fmt"
	"log/slog"
	"reflect"
	"strings"
	"sync"
)

// Unknown is the value of what could not be read.
const Unknown = "UNKNOWN"

// output is the JSON text so far.
type output struct {
	text  []byte
	depth int
	mark  reference // what is being written at markDepth
}

// Marshal returns state as JSON. A string or a []byte is JSON already. An error says where the fault is,
// but if the caller hides some of the state, it names no key beneath the top level, since that may be a secret.
func Marshal(state any, hides bool) (string, error) {
	switch text := state.(type) {
	case []byte:
		return Marshal(string(text), hides)
	case string:
		return EscapeInvalid(strings.TrimPrefix(text, "\uFEFF")), nil
	}
	out := &output{text: make([]byte, 0, 4<<10)}
	if err := out.value(state); err != nil {
		return "", describe(err, hides)
	}
	return EscapeInvalid(string(out.text)), nil // a MarshalJSON method may have written invalid bytes
}

func (out *output) value(value any) error {
	if value == nil {
		return out.literal("null")
	}
	v := reflect.ValueOf(value)
	return writerOf(v.Type())(out, v)
}

func (out *output) literal(text string) error {
	out.text = append(out.text, text...)
	return nil
}

// writer writes the values of one type.
type writer func(*output, reflect.Value) error

var writers sync.Map // reflect.Type to writer

func writerOf(t reflect.Type) writer {
	write, known := writers.Load(t)
	if !known {
		write, _ = writers.LoadOrStore(t, newWriter(t))
	}
	return write.(writer)
}

// later puts off writerOf until the first value, since a type may contain itself.
func later(t reflect.Type) func() writer { return sync.OnceValue(func() writer { return writerOf(t) }) }

func newWriter(t reflect.Type) writer {
	switch {
	case hasOwnForm(t):
		return ownFormWriter(t)
	case has[slog.LogValuer](t):
		return refuse(mayHide(t, "LogValue"))
	case t.Kind() == reflect.Struct:
		return structWriter(t)
	case isPrintable(t):
		return printableWriter(plainWriter(t))
	}
	return plainWriter(t)
}

func plainWriter(t reflect.Type) writer {
	switch zero := reflect.Zero(t); t.Kind() {
	case reflect.Interface:
		return func(out *output, v reflect.Value) error { return out.value(v.Interface()) }
	case reflect.Pointer:
		target := later(t.Elem())
		return nested(func(out *output, v reflect.Value) error { return target()(out, v.Elem()) })
	case reflect.Map:
		return nested(mapWriter(t))
	case reflect.Slice:
		if t.Elem() == reflect.TypeFor[byte]() {
			return nested(writeBytes)
		}
		return nested(listWriter(t))
	case reflect.Array:
		return listWriter(t)
	default:
		if zero.CanInt() || zero.CanUint() || zero.CanFloat() || t.Kind() == reflect.String || t.Kind() == reflect.Bool {
			return writeScalar
		}
		return refuse(fmt.Errorf("%s has no JSON form", t))
	}
}

func refuse(err error) writer { return func(*output, reflect.Value) error { return err } }

// pointerTo returns a pointer to v or to a copy, since its methods may have a pointer receiver.
func pointerTo(v reflect.Value) any {
	if v.CanAddr() {
		return v.Addr().Interface()
	}
	copied := reflect.New(v.Type())
	copied.Elem().Set(v)
	return copied.Interface()
}
