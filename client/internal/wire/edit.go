package wire

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
)

// An edit keeps a value's type if that can hold the result, and otherwise gives plain maps and lists.
// As then says whether the whole fits where it has to go.

// With returns the object with a field set, or taken out if value is nil.
func (v Value) With(name string, value any) Value {
	return Value{rewrite(v.v, func(object reflect.Value) reflect.Value {
		if typed, ok := withTyped(object, name, Of(value)); ok {
			return typed
		}
		fields := Object{}
		if object.IsValid() {
			if opened := open(object); opened.Kind() == reflect.Map {
				fields = opened.Interface().(Object)
			}
		}
		typed, _ := withTyped(reflect.ValueOf(fields), name, Of(value))
		return typed
	})}
}

func withTyped(object reflect.Value, name string, value Value) (reflect.Value, bool) {
	switch object.Kind() {
	case reflect.Map:
		fitted, err := value.As(object.Type().Elem())
		if err != nil || object.Type().Key().Kind() != reflect.String {
			return object, false
		}
		edited := reflect.MakeMapWithSize(object.Type(), object.Len()+1)
		for key, field := range object.Seq2() {
			edited.SetMapIndex(key, field)
		}
		if !value.v.IsValid() {
			fitted = reflect.Value{}
		}
		edited.SetMapIndex(keyIn(object, name), fitted)
		return edited, true
	case reflect.Struct:
		layout, edited := layoutOf(object.Type()), copyOf(object)
		i, isField := layout.field(name)
		// Anthropic's and OpenAI's SDKs send an extra field in place of their own, and as one that they do not know.
		if extras, _, _ := layout.extensions(object); extras[name] != nil || !isField && layout.metadata >= 0 {
			extras, _ = Of(extras).With(name, value).v.Interface().(Object)
			edited.Addr().Interface().(interface{ SetExtraFields(map[string]any) }).SetExtraFields(extras)
			return edited, true
		} else if !isField {
			return object, false
		}
		fitted, err := value.As(edited.Field(i).Type())
		if err == nil {
			edited.Field(i).Set(fitted)
		}
		return edited, err == nil
	}
	return object, false
}

// Splice returns the list with the members from one index up to another replaced by items.
func (v Value) Splice(from, to int, items ...any) Value {
	return Value{rewrite(v.v, func(list reflect.Value) reflect.Value {
		if list.Kind() != reflect.Slice {
			list = reflect.ValueOf([]any{})
		}
		fitted, err := Of(items).As(list.Type())
		if err != nil {
			list, _ = Value{list}.As(reflect.TypeFor[[]any]())
			fitted, _ = Of(items).As(list.Type())
		}
		edited := reflect.MakeSlice(list.Type(), 0, list.Len()+len(items))
		for _, run := range []reflect.Value{list.Slice(0, from), fitted, list.Slice(to, list.Len())} {
			edited = reflect.AppendSlice(edited, run)
		}
		return edited
	})}
}

// rewrite applies edit to what v resolves to, and puts the result back inside v's pointers and unions.
func rewrite(v reflect.Value, edit func(reflect.Value) reflect.Value) reflect.Value {
	switch v.Kind() {
	case reflect.Interface:
		return rewrite(v.Elem(), edit)
	case reflect.Pointer:
		target := v.Elem()
		if v.IsNil() {
			target = reflect.Zero(v.Type().Elem())
		}
		edited := rewrite(target, edit)
		if edited.Type() == target.Type() {
			return copyOf(edited).Addr()
		}
		return edited
	case reflect.Struct:
		if layout := layoutOf(v.Type()); !layout.isOverridden(v) && layout.variant(v) >= 0 {
			i := layout.variant(v)
			edited, union := rewrite(v.Field(i), edit), copyOf(v)
			if !edited.Type().AssignableTo(v.Field(i).Type()) {
				return edited
			}
			union.Field(i).Set(edited)
			return union
		}
	}
	return edit(resolve(v))
}

func copyOf(v reflect.Value) reflect.Value {
	copied := reflect.New(v.Type()).Elem()
	copied.Set(v)
	return copied
}

// As returns the value as one of type t. It fails if some of the value would be lost.
func (v Value) As(t reflect.Type) (reflect.Value, error) {
	from := v.v
	if from.Kind() == reflect.Interface {
		from = from.Elem()
	}
	switch {
	case !from.IsValid():
		return reflect.Zero(t), nil
	case from.Type() == reflect.TypeFor[Value]() || from.Type() == reflect.TypeFor[reflect.Value]():
		return Of(from.Interface()).As(t)
	case from.Type() == reflect.TypeFor[[]any]() && t.Kind() == reflect.Slice && t != rawType:
		return v.asList(t) // its members may be Values
	case from.Type().AssignableTo(t):
		return from, nil
	case v.IsList() && t.Kind() == reflect.Slice && t != rawType:
		return v.asList(t)
	case from.Type() == reflect.TypeFor[Object]() && isBedrock(t):
		return fitBedrock(t, from.Interface().(Object))
	case t.Kind() == reflect.Struct:
		for _, i := range layoutOf(t).variants {
			if variant := t.Field(i).Type; variant.Kind() == reflect.Slice && v.IsList() || isOptionalString(variant) && from.Kind() == reflect.String {
				union := reflect.New(t).Elem()
				fitted, err := v.As(variant)
				if err == nil {
					union.Field(i).Set(fitted)
				}
				return union, err
			}
		}
	}
	made := reflect.New(t)
	text, err := v.marshal()
	if err != nil || json.Unmarshal(text, made.Interface()) != nil {
		return reflect.Value{}, cannotHold(t)
	}
	want, _ := v.decode()
	if got, _ := (Value{made.Elem()}).decode(); !covers(got, want) {
		return reflect.Value{}, cannotHold(t)
	}
	return made.Elem(), nil
}

func (v Value) asList(t reflect.Type) (reflect.Value, error) {
	items := v.Items()
	list := reflect.MakeSlice(t, len(items), len(items))
	for i, item := range items {
		fitted, err := item.As(t.Elem())
		if err != nil {
			return reflect.Value{}, err
		}
		list.Index(i).Set(fitted)
	}
	return list, nil
}

func cannotHold(t reflect.Type) error { return fmt.Errorf("%s cannot hold it", t) }

// covers reports whether the JSON form got has all that want has. A type may add fields of its own.
func covers(got, want any) bool {
	switch want := want.(type) {
	case Object:
		fields, ok := got.(Object)
		for name, field := range want {
			ok = ok && covers(fields[name], field)
		}
		return ok
	case []any:
		items, ok := got.([]any)
		return ok && slices.EqualFunc(items, want, covers)
	}
	return got == want
}
