package wire

import (
	"encoding/json"
	"errors"
	"reflect"
	"strings"
)

// The AWS SDK's types have no JSON form of their own, and its unions are interfaces.

// ErrNoAdapter means that a block of Bedrock's has to be made, which reflection alone cannot do.
var ErrNoAdapter = errors.New(`for Bedrock's types, import _ "github.com/kernelframe/kernelframe/client/providers/bedrock"`)

var members []reflect.Type

// RegisterMembers takes pointers to members of Bedrock's unions, so that more can be made. Call it from init.
func RegisterMembers(examples ...any) {
	for _, example := range examples {
		members = append(members, reflect.TypeOf(example))
	}
}

func isBedrock(t reflect.Type) bool {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return strings.HasPrefix(t.PkgPath(), "github.com/aws/aws-sdk-go-v2/service/bedrockruntime")
}

type document interface{ MarshalSmithyDocument() ([]byte, error) }

func bedrockForm(v reflect.Value) (form any, err error) {
	if lazy, ok := v.Interface().(document); ok {
		text, err := lazy.MarshalSmithyDocument()
		if len(text) == 0 {
			return nil, err
		}
		return json.RawMessage(text), err
	}
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		if v.IsNil() {
			return nil, nil
		}
		return bedrockForm(v.Elem())
	case reflect.String:
		return v.String(), nil
	case reflect.Slice:
		if v.Type().Elem().Kind() == reflect.Uint8 {
			return "", nil // bytes hold no text, and may be large
		}
		items := []any{}
		for _, item := range (Value{v}).Items() {
			if form, err = bedrockForm(item.v); err != nil {
				return nil, err
			}
			items = append(items, form)
		}
		return items, nil
	case reflect.Struct:
		layout, object := layoutOf(v.Type()), Object{}
		if layout.member != "" {
			object[layout.member], err = bedrockForm(v.FieldByName("Value"))
			return object, err
		}
		for name, i := range layout.fields {
			if field := v.Field(i); err == nil && !field.IsZero() {
				object[name], err = bedrockForm(field)
			}
		}
		return object, err
	}
	return v.Interface(), nil
}

// fitBedrock makes one of Bedrock's structs, or a member of one of its unions.
func fitBedrock(t reflect.Type, fields Object) (reflect.Value, error) {
	if len(members) == 0 {
		return reflect.Value{}, ErrNoAdapter
	}
	made := Value{reflect.Zero(t)}
	for _, member := range members {
		if _, ok := fields[layoutOf(member.Elem()).member]; ok && member.AssignableTo(t) {
			made = Value{reflect.New(member.Elem())}
		}
	}
	for name, field := range fields {
		made = made.With(name, field)
	}
	if !made.v.Type().AssignableTo(t) {
		return reflect.Value{}, cannotHold(t)
	}
	return made.v, nil
}
