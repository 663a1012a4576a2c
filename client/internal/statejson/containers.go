package statejson

import (
	"errors"
	"reflect"
	"strconv"
)

const (
	usualDepth = 64 // cycles are looked for only beneath it
	maxDepth   = 10000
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
		if out.depth++; out.depth <= usualDepth {
			err = write(out, v)
		} else {
			err = out.deep(write, v)
		}
		out.depth--
		return err
	}
}

func (out *output) deep(write writer, v reflect.Value) error {
	target := reference{of: v.Type(), address: v.Pointer()}
	if v.Kind() == reflect.Slice {
		target.length = v.Len()
	}
	switch {
	case out.open[target]:
		return errors.New("encountered a cycle")
	case out.depth > maxDepth:
		return errors.New("it nests far deeper than the limit of 512")
	case out.open == nil:
		out.open = map[reference]bool{}
	}
	out.open[target] = true
	defer delete(out.open, target)
	return write(out, v)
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
				return beneath(step{strconv.Itoa(i), true}, err)
			}
			out.text = append(out.text, ',')
		}
		return out.end(']')
	}
}

func mapWriter(t reflect.Type) writer {
	if t == reflect.TypeFor[map[string]any]() {
		return writeDecodedObject
	}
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
				return beneath(step{name: unquote(string(name))}, err)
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

func writeDecodedObject(out *output, v reflect.Value) error {
	out.text = append(out.text, '{')
	for name, member := range v.Interface().(map[string]any) {
		out.text = append(appendQuoted(out.text, name), ':')
		if err := out.value(member); err != nil {
			return beneath(step{name: name}, err)
		}
		out.text = append(out.text, ',')
	}
	return out.end('}')
}
