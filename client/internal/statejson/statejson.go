// Package statejson writes Go values as JSON state. It is not encoding/json because that drops fields
// (unexported, omitempty, shadowed), replaces invalid UTF-8, and cannot write NaN.
package statejson

import (
	"encoding/base64"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// Unknown is the value of what could not be read.
const Unknown = "UNKNOWN"

const (
	maxDepth      = 1000 // stops a cycle; the server has its own, lower limit
	maxPlaceSteps = 24
)

var errInvalidUTF8 = errors.New("invalid UTF-8")

var writers = sync.Pool{New: func() any { return new(writer) }}

// Marshal returns state as JSON. A string or a []byte is JSON already. An error names the place.
func Marshal(state any) (string, error) {
	switch text := state.(type) {
	case []byte:
		return Marshal(string(text))
	case string:
		if !utf8.ValidString(text) {
			return "", fmt.Errorf("state: %w", errInvalidUTF8)
		}
		return strings.TrimPrefix(text, "\uFEFF"), nil
	}
	w := writers.Get().(*writer)
	defer writers.Put(w)
	*w = writer{buf: w.buf[:0]}
	if err := w.any(state); err != nil {
		slices.Reverse(w.place)
		return "", fmt.Errorf("state%s: %w", strings.Join(w.place[:min(len(w.place), maxPlaceSteps)], ""), err)
	}
	return string(w.buf), nil
}

type writer struct {
	buf   []byte
	depth int
	place []string // of an error, from the inside out
}

// any spares the types of decoded JSON the cost of reflection.
func (w *writer) any(value any) error {
	switch value := value.(type) {
	case nil:
		return w.literal("null")
	case string:
		return w.string(value)
	case float64:
		return w.float(value, 64)
	case map[string]any:
		if value == nil {
			return w.literal("null")
		}
		return w.container('{', '}', func() error {
			for name, member := range value {
				if err := w.member(name, func() error { return w.any(member) }); err != nil {
					return err
				}
			}
			return nil
		})
	}
	v := reflect.ValueOf(value)
	return planFor(v.Type())(w, v)
}

// plan writes the values of one type.
type plan func(*writer, reflect.Value) error

var plans sync.Map // reflect.Type to plan

func planFor(t reflect.Type) plan {
	if known, ok := plans.Load(t); ok {
		return known.(plan)
	}
	made := ownPlan(t)
	if made == nil {
		made = kindPlan(t)
	}
	plans.Store(t, made)
	return made
}

// lazyPlan is for the types within a type, which can be that type itself.
func lazyPlan(t reflect.Type) func() plan { return sync.OnceValue(func() plan { return planFor(t) }) }

func kindPlan(t reflect.Type) plan {
	switch zero := reflect.Zero(t); {
	case t.Kind() == reflect.String:
		return func(w *writer, v reflect.Value) error { return w.string(v.String()) }
	case t.Kind() == reflect.Bool:
		return func(w *writer, v reflect.Value) error { return w.literal(strconv.FormatBool(v.Bool())) }
	case zero.CanInt():
		return func(w *writer, v reflect.Value) error { return w.keep(strconv.AppendInt(w.buf, v.Int(), 10)) }
	case zero.CanUint():
		return func(w *writer, v reflect.Value) error { return w.keep(strconv.AppendUint(w.buf, v.Uint(), 10)) }
	case zero.CanFloat():
		bits := t.Bits()
		return func(w *writer, v reflect.Value) error { return w.float(v.Float(), bits) }
	}
	switch t.Kind() {
	case reflect.Struct:
		return structPlan(t)
	case reflect.Array:
		return listPlan(t)
	case reflect.Slice:
		if t.Elem() == reflect.TypeFor[byte]() {
			return orNull(func(w *writer, v reflect.Value) error { return w.string(base64.StdEncoding.EncodeToString(v.Bytes())) })
		}
		return orNull(listPlan(t))
	case reflect.Map:
		return orNull(mapPlan(t))
	case reflect.Interface:
		return func(w *writer, v reflect.Value) error { return w.any(v.Interface()) }
	case reflect.Pointer:
		target := lazyPlan(t.Elem())
		return orNull(func(w *writer, v reflect.Value) error {
			return w.deeper(func() error { return target()(w, v.Elem()) })
		})
	}
	return refusal(fmt.Errorf("%s has no JSON form", t))
}

func refusal(err error) plan { return func(*writer, reflect.Value) error { return err } }

// orNull writes nil as null. A nil slice may be a failed read, so it must not say "known to be empty".
func orNull(present plan) plan {
	return func(w *writer, v reflect.Value) error {
		if v.IsNil() {
			return w.literal("null")
		}
		return present(w, v)
	}
}

func listPlan(t reflect.Type) plan {
	element := lazyPlan(t.Elem())
	return func(w *writer, v reflect.Value) error {
		return w.container('[', ']', func() error {
			for i := range v.Len() {
				if err := element()(w, v.Index(i)); err != nil {
					w.place = append(w.place, fmt.Sprintf("[%d]", i))
					return err
				}
				w.buf = append(w.buf, ',')
			}
			return nil
		})
	}
}

func mapPlan(t reflect.Type) plan {
	nameOf, element := keyNamer(t.Key()), lazyPlan(t.Elem())
	return func(w *writer, v reflect.Value) error {
		key, value := reflect.New(t.Key()).Elem(), reflect.New(t.Elem()).Elem()
		return w.container('{', '}', func() error {
			for entry := v.MapRange(); entry.Next(); {
				key.SetIterKey(entry)
				value.SetIterValue(entry)
				name, err := nameOf(key)
				if err == nil {
					err = w.member(name, func() error { return element()(w, value) })
				}
				if err != nil {
					return err
				}
			}
			return nil
		})
	}
}

// container writes members, each of which ends in a comma, between brackets.
func (w *writer) container(open, end byte, members func() error) error {
	w.buf = append(w.buf, open)
	if err := w.deeper(members); err != nil {
		return err
	}
	if last := len(w.buf) - 1; w.buf[last] == ',' {
		w.buf = w.buf[:last]
	}
	return w.keep(append(w.buf, end))
}

func (w *writer) member(name string, value func() error) error {
	err := w.string(name)
	if err == nil {
		w.buf = append(w.buf, ':')
		err = value()
	}
	if err != nil {
		w.enclose(name)
		return err
	}
	return w.keep(append(w.buf, ','))
}

// enclose adds the name of a member to the place of an error.
func (w *writer) enclose(name string) {
	if quoted := strconv.Quote(name); len(quoted) != len(name)+2 || name == "" || strings.ContainsAny(name, ". ") {
		name = quoted
	}
	w.place = append(w.place, "."+name)
}

func (w *writer) deeper(write func() error) error {
	if w.depth++; w.depth > maxDepth {
		return errors.New("it contains itself, or is nested too deeply")
	}
	err := write()
	w.depth--
	return err
}

func (w *writer) string(text string) (err error) {
	if w.buf, err = jsontext.AppendQuote(w.buf, text); err != nil {
		return errInvalidUTF8
	}
	return nil
}

func (w *writer) literal(text string) error { return w.keep(append(w.buf, text...)) }

// keep takes the buffer back from an append function. It returns an error only to end a plan.
func (w *writer) keep(buf []byte) error {
	w.buf = buf
	return nil
}
