package statejson

import (
	"errors"
	"reflect"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

const (
	markDepth = 64 // a cycle goes on past it, and so comes back to what stood there
	maxDepth  = 10000
)

// reference is what a pointer, a map or a slice refers to.
type reference struct {
	of      reflect.Type
	address uintptr
	length  int
}

// nested takes the writer of a pointer, a map or a slice, and adds what they share.
func nested(write writer) writer {
	return func(out *output, v reflect.Value) (err error) {
		if v.IsNil() { // it may be a failed read, so it must not say "known to be empty"
			return out.literal("null")
		}
		if out.depth++; out.depth >= markDepth {
			target := reference{of: v.Type(), address: v.Pointer()}
			if v.Kind() == reflect.Slice {
				target.length = v.Len()
			}
			switch {
			case out.depth == markDepth:
				out.mark = target
			case target == out.mark:
				return errors.New("encountered a cycle")
			case out.depth > maxDepth:
				return errors.New("it has a cycle, or nests far deeper than the limit of 512")
			}
		}
		err = write(out, v)
		out.depth--
		return err
	}
}

// Each member is written with a comma after it. end takes the last one away.
func (out *output) end(bracket byte) error {
	if last := len(out.text) - 1; out.text[last] == ',' {
		out.text = out.text[:last]
	}
	out.text = append(out.text, bracket)
	return nil
}

func listWriter(t reflect.Type) writer {
	item := later(t.Elem())
	return func(out *output, v reflect.Value) error {
		write := item()
		out.text = append(out.text, '[')
		for i := range v.Len() {
			if err := write(out, v.Index(i)); err != nil {
				return beneath("["+strconv.Itoa(i)+"]", err)
			}
			out.text = append(out.text, ',')
		}
		return out.end(']')
	}
}

func mapWriter(t reflect.Type) writer {
	keys, members := later(t.Key()), later(t.Elem())
	return func(out *output, v reflect.Value) error {
		key, member := reflect.New(t.Key()).Elem(), reflect.New(t.Elem()).Elem()
		out.text = append(out.text, '{')
		for entry := v.MapRange(); entry.Next(); out.text = append(out.text, ',') {
			key.SetIterKey(entry)
			member.SetIterValue(entry)
			start := len(out.text)
			if err := out.key(keys(), key); err != nil {
				return err
			}
			name := out.text[start:]
			out.text = append(out.text, ':')
			if err := members()(out, member); err != nil {
				plain, _ := jsontext.AppendUnquote(nil, name) // the escape of an invalid byte becomes U+FFFD
				return beneath("."+Name(string(plain)), err)
			}
		}
		return out.end('}')
	}
}

// key writes a map's key as a string. A float is refused, as by encoding/json.
func (out *output) key(write writer, key reflect.Value) error {
	start := len(out.text)
	err := write(out, key)
	if key.Kind() == reflect.Interface {
		key = key.Elem()
	}
	switch {
	case err == nil && out.text[start] == '"':
		return nil
	case err == nil && !key.CanFloat() && (out.text[start] == '-' || out.text[start] >= '0' && out.text[start] <= '9'):
		number := string(out.text[start:])
		out.text = out.text[:start]
		return out.string(number)
	case err != nil:
		return err
	}
	return errors.New("object member name must be a string")
}
