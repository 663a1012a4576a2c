// Package wire reads and edits a request by the names that it has on the wire, whether it is made of
// maps, JSON text or a provider SDK's structs. It imports no SDK. An edit copies only the path to what it
// changes, so the rest keeps its type and its bytes, and the caller's value is never written to.
package wire

import (
	"encoding/json"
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
	switch object := resolve(v.v); object.Kind() {
	case reflect.Map:
		if object.Type().Key().Kind() == reflect.String {
			return Value{object.MapIndex(keyIn(object, name))}
		}
	case reflect.Struct:
		layout := layoutOf(object.Type())
		if extras, _, _ := layout.extensions(object); extras[name] != nil {
			return Of(extras[name])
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

// IsSet reports whether the value is there, and is neither null nor a struct's zero field.
func (v Value) IsSet() bool {
	return v.v.IsValid() && !v.v.IsZero() && resolve(v.v).IsValid()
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
	for range maxDepth {
		switch kind := v.Kind(); {
		case kind == reflect.Pointer || kind == reflect.Interface:
			v = v.Elem()
		case kind == reflect.Slice && v.Type() == rawType, kind == reflect.Struct && layoutOf(v.Type()).isOverridden(v):
			return open(v)
		case kind == reflect.Struct && len(layoutOf(v.Type()).variants) > 0:
			i := layoutOf(v.Type()).variant(v)
			if i < 0 {
				return reflect.Value{}
			}
			v = v.Field(i)
		default:
			return v
		}
	}
	return reflect.Value{}
}

// open decodes one level of a value's JSON. Deeper levels stay text, and so keep their digits and key order.
func open(v reflect.Value) reflect.Value {
	text, err := Value{v}.marshal()
	if err != nil {
		return reflect.Value{}
	}
	var fields map[string]json.RawMessage
	var items []json.RawMessage
	switch {
	case text[0] == '{' && json.Unmarshal(text, &fields) == nil:
		object := make(Object, len(fields))
		for name, field := range fields {
			object[name] = field
		}
		return reflect.ValueOf(object)
	case text[0] == '[' && json.Unmarshal(text, &items) == nil:
		return reflect.ValueOf(items)
	}
	scalar, _ := Value{v}.decode()
	return reflect.ValueOf(scalar)
}

// Interface returns the Go value.
func (v Value) Interface() any {
	if !v.v.IsValid() {
		return nil
	}
	return v.v.Interface()
}

// Resolved returns the Go value that the value's pointers and unions stand for.
func (v Value) Resolved() any { return Value{resolve(v.v)}.Interface() }
