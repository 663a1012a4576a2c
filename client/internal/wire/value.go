// Package wire reads and edits a request by the names that it has on the wire, whether it is made of
// maps, JSON text or a provider SDK's structs. It imports no SDK. An edit copies only the path to what it
// changes, so the rest keeps its type and its bytes, and the caller's value is never written to.
package wire

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"sync"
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

// Get returns a field of an object.
func (v Value) Get(name string) Value {
	switch object, layout := resolveStruct(v.v); object.Kind() {
	case reflect.Map:
		if fields, ok := reflect.TypeAssert[Object](object); ok {
			return Value{reflect.ValueOf(fields[name])}
		} else if key := object.Type().Key(); key.Kind() == reflect.String {
			return Value{object.MapIndex(reflect.ValueOf(name).Convert(key))}
		}
	case reflect.Struct:
		if extra, ok := layout.extras(object)[name]; ok {
			return Of(extra)
		}
		if i, ok := layout.fields[name]; ok {
			return Value{object.Field(i)}
		}
	}
	return Value{}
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
	case text.Kind() == reflect.String && text.Len() > 0:
		return text.String()
	case text.IsValid() && isOptionalString(text.Type()):
		return text.FieldByName("Value").String()
	case text.Kind() == reflect.String: // an SDK's constant is empty until it is marshalled
		form, _ := Value{text}.Form().(string)
		return form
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
	text, err := marshal(v)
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

// layout is how a struct type appears on the wire.
type layout struct {
	fields   map[string]int
	variants []int  // the fields of a union of Anthropic's or OpenAI's SDK, of which one is set
	metadata int    // the embedded field in which those SDKs keep extra fields and overrides, or -1
	member   string // the name of a member of one of Bedrock's unions
}

var layouts sync.Map // reflect.Type to *layout

func layoutOf(t reflect.Type) *layout {
	if known, ok := layouts.Load(t); ok {
		return known.(*layout)
	}
	l := &layout{fields: map[string]int{}, metadata: -1}
	if _, member, ok := strings.Cut(t.Name(), "Member"); ok && isBedrock(t) {
		l.member = lowerFirst(member)
	}
	for i := range t.NumField() {
		field := t.Field(i)
		tag := strings.Split(field.Tag.Get("json"), ",")
		switch {
		case field.Anonymous && field.Type.Implements(reflect.TypeFor[extensible]()):
			l.metadata = i
		case !field.IsExported():
		case l.member != "":
			l.fields[l.member] = i
		case field.Tag.Get("header") != "":
			header, _, _ := strings.Cut(field.Tag.Get("header"), ",")
			l.fields[header] = i
		case tag[0] == "" && slices.Contains(tag, "inline"):
			l.variants = append(l.variants, i)
		case tag[0] == "":
			l.fields[lowerFirst(field.Name)] = i
		case tag[0] != "-":
			l.fields[tag[0]] = i
		}
	}
	layouts.Store(t, l)
	return l
}

// variant returns the field of a union that is set, or else its list, which is then empty, or else -1.
func (l *layout) variant(union reflect.Value) int {
	list := -1
	for _, i := range l.variants {
		if field := union.Field(i); !field.IsZero() {
			return i
		} else if field.Kind() == reflect.Slice {
			list = i
		}
	}
	return list
}

// extensible is a request struct of Anthropic's or OpenAI's SDK.
type extensible interface {
	ExtraFields() map[string]any
	Overrides() (any, bool)
}

func (l *layout) extensions(v reflect.Value) (extensible, bool) {
	if l.metadata < 0 || v.Field(l.metadata).IsZero() {
		return nil, false
	}
	return reflect.TypeAssert[extensible](v)
}

func (l *layout) extras(v reflect.Value) Object {
	if e, ok := l.extensions(v); ok {
		return e.ExtraFields()
	}
	return nil
}

func (l *layout) isOverridden(v reflect.Value) bool {
	e, ok := l.extensions(v)
	if ok {
		_, ok = e.Overrides()
	}
	return ok
}

func lowerFirst(name string) string { return strings.ToLower(name[:1]) + name[1:] }

// Interface returns the Go value.
func (v Value) Interface() any {
	if !v.v.IsValid() {
		return nil
	}
	return v.v.Interface()
}

// Resolved returns what the value's pointers and unions stand for, which makes several reads of it cheaper.
func (v Value) Resolved() Value { return Value{resolve(v.v)} }
