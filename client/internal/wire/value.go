// Package wire reads and edits a request by the names that it has on the wire, whether it is made of
// maps, JSON text or a provider SDK's structs. It imports no SDK. An edit copies only the path to what it
// changes, so the rest keeps its type and its bytes, and the caller's value is never written to.
package wire

import (
	"encoding/json"
	"maps"
	"reflect"
	"strings"
)

// Object is a JSON object.
type Object = map[string]any

// Value is any part of a request. The zero Value is absent.
type Value struct{ v reflect.Value }

// Of wraps a Go value, or a reflect.Value.
func Of(value any) Value {
	switch value := value.(type) {
	case Value:
		return value
	case reflect.Value:
		return Value{value}
	}
	return Value{reflect.ValueOf(value)}
}

// Get returns a field of an object. Failing the exact name, letter case and underscores do not count.
func (v Value) Get(name string) Value {
	switch object, layout := resolveStruct(v.v); object.Kind() {
	case reflect.Map:
		if object.Type().Key().Kind() == reflect.String {
			return Value{object.MapIndex(keyIn(object, name))}
		}
	case reflect.Struct:
		if extra, ok := layout.extras(object)[name]; ok {
			return Of(extra)
		}
		if i, ok := layout.field(name); ok {
			return Value{object.Field(i)}
		}
	}
	return Value{}
}

func fold(name string) string { return strings.ToLower(strings.ReplaceAll(name, "_", "")) }

// keyIn returns a name as a map spells it.
func keyIn(object reflect.Value, name string) reflect.Value {
	exact := reflect.ValueOf(name).Convert(object.Type().Key())
	if !object.MapIndex(exact).IsValid() {
		for key := range object.Seq() {
			if fold(key.String()) == fold(name) {
				return key
			}
		}
	}
	return exact
}

// Fields returns the JSON of each field of an object. A struct's field with no tag gets its name on the wire.
func (v Value) Fields() (map[string]json.RawMessage, error) {
	var fields map[string]json.RawMessage
	text, err := v.marshal()
	if err == nil {
		err = json.Unmarshal(text, &fields)
	}
	for name, field := range maps.Clone(fields) {
		if name != "" && resolve(v.v).Kind() == reflect.Struct {
			delete(fields, name)
			fields[lowerFirst(name)] = field
		}
	}
	return fields, err
}

// IsSet reports whether the value is there, and is neither null nor a struct's zero field.
func (v Value) IsSet() bool {
	if !v.v.IsValid() || v.v.IsZero() {
		return false
	}
	return resolve(v.v).IsValid()
}

// Slice returns the list that the value is. The result is invalid if it is none.
func (v Value) Slice() reflect.Value {
	if list := resolve(v.v); list.Kind() == reflect.Slice && list.Type().Elem().Kind() != reflect.Uint8 {
		return list
	}
	return reflect.Value{}
}

// IsList reports whether the value is a list, even an empty one.
func (v Value) IsList() bool { return v.Slice().IsValid() }

// Items returns the members of a list, or nothing.
func (v Value) Items() []Value {
	list := v.Slice()
	if !list.IsValid() {
		return nil
	}
	items := make([]Value, list.Len())
	for i := range items {
		items[i] = Value{list.Index(i)}
	}
	return items
}

// Text returns the string that the value is, or "".
func (v Value) Text() string {
	switch text := resolve(v.v); {
	case text.Kind() == reflect.String:
		return text.String()
	case text.IsValid() && isOptionalString(text.Type()):
		return text.FieldByName("Value").String()
	}
	return ""
}

// isOptionalString knows the type that Anthropic's and OpenAI's SDKs use for a string that may be absent.
func isOptionalString(t reflect.Type) bool {
	return t.Name() == "Opt[string]" && strings.HasSuffix(t.PkgPath(), "/packages/param")
}

var rawType = reflect.TypeFor[json.RawMessage]()

// resolve looks through pointers, interfaces, JSON text and unions.
func resolve(v reflect.Value) reflect.Value {
	v, _ = resolveStruct(v)
	return v
}

// resolveStruct is resolve, and also gives the result's layout if it is a struct.
func resolveStruct(v reflect.Value) (reflect.Value, *layout) {
	for range maxDepth {
		switch kind := v.Kind(); {
		case kind == reflect.Pointer || kind == reflect.Interface:
			v = v.Elem()
		case kind == reflect.Slice && v.Type() == rawType:
			return open(v), nil
		case kind != reflect.Struct:
			return v, nil
		default:
			layout := layoutOf(v.Type())
			if layout.isOverridden(v) {
				return open(v), nil
			} else if len(layout.variants) == 0 {
				return v, layout
			}
			i := layout.variant(v)
			if i < 0 {
				return reflect.Value{}, nil
			}
			v = v.Field(i)
		}
	}
	return reflect.Value{}, nil
}

// open decodes one level of a value's JSON. Deeper levels stay text, and so keep their digits and key order.
func open(v reflect.Value) reflect.Value {
	text, err := Value{v}.marshal()
	if err != nil {
		return reflect.Value{}
	}
	var (
		fields map[string]json.RawMessage
		items  []json.RawMessage
		scalar any
	)
	switch {
	case text[0] == '{' && json.Unmarshal(text, &fields) == nil:
		object := make(Object, len(fields))
		for name, field := range fields {
			object[name] = field
		}
		return reflect.ValueOf(object)
	case text[0] == '[' && json.Unmarshal(text, &items) == nil:
		return reflect.ValueOf(items)
	case json.Unmarshal(text, &scalar) == nil:
		return reflect.ValueOf(scalar)
	}
	return reflect.Value{}
}

// Interface returns the Go value.
func (v Value) Interface() any {
	if !v.v.IsValid() {
		return nil
	}
	return v.v.Interface()
}

// Resolved returns what the value's pointers and unions stand for, which makes several reads of it cheaper.
func (v Value) Resolved() Value { return Value{resolve(v.v)} }
