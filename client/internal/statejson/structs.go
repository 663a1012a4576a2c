package statejson

import (
	"cmp"
	"fmt"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

type field struct {
	index    int
	name     string
	embedded []field // of an embedded struct, which are written among its parent's
}

// structWriter ignores omitempty and omitzero, which the json package cannot: a quantity of 0 or an
// empty list of orders is state, and leaving it out would tell the model that it is unknown.
func structWriter(t reflect.Type) writer {
	fields, err := fieldsOf(t, nil)
	if err != nil {
		return refuse(err)
	}
	mayMask := wrapsText(t)
	return func(out *jsontext.Encoder, v reflect.Value) error {
		if mayMask && !showsText(fmt.Sprint(v.Addr().Interface()), v.Field(0).String()) {
			return mayHide(t, "String")
		}
		if err := out.WriteToken(jsontext.BeginObject); err != nil {
			return err
		}
		if err := writeFields(out, v, fields); err != nil {
			return err
		}
		return out.WriteToken(jsontext.EndObject)
	}
}

// wrapsText reports whether a struct is one string with a String method, as a secret's wrapper often is.
func wrapsText(t reflect.Type) bool {
	return t.NumField() == 1 && t.Field(0).Type.Kind() == reflect.String && isPrintable(t)
}

func writeFields(out *jsontext.Encoder, v reflect.Value, fields []field) (err error) {
	for _, f := range fields {
		value := v.Field(f.index)
		switch inner := reflect.Indirect(value); {
		case !inner.IsValid():
			err = cmp.Or(out.WriteToken(jsontext.String(f.name)), out.WriteToken(jsontext.Null))
		case f.embedded != nil:
			err = writeFields(out, inner, f.embedded)
		default:
			if err = out.WriteToken(jsontext.String(f.name)); err == nil {
				err = writeField(out, value)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// writeField spares the commonest types the cost of going back into the json package.
func writeField(out *jsontext.Encoder, v reflect.Value) error {
	switch pointer := v.Addr().Interface().(type) {
	case *string:
		return out.WriteToken(jsontext.String(*pointer))
	case *int, *int64:
		return out.WriteToken(jsontext.Int(v.Int()))
	case *float64:
		return writePlain(out, v)
	default:
		return json.MarshalEncode(out, pointer)
	}
}

// fieldsOf lists the fields to send. outer has the structs that t is embedded in.
func fieldsOf(t reflect.Type, outer []reflect.Type) (fields []field, err error) {
	hasUnexported := false
	for declared := range t.Fields() {
		tag, target := declared.Tag.Get("json"), declared.Type
		if target.Kind() == reflect.Pointer {
			target = target.Elem()
		}
		name, _, _ := strings.Cut(tag, ",")
		f := field{index: declared.Index[0], name: cmp.Or(name, declared.Name)}
		ownForm := hasMarshaler(target)
		flattens := declared.Anonymous && name == "" && target.Kind() == reflect.Struct && !ownForm && !wrapsText(target)
		switch {
		case tag == "-" || declared.Name == "_" || target.PkgPath() == "sync" && strings.HasSuffix(target.Name(), "Mutex"):
			continue
		case declared.Anonymous && ownForm && target != reflect.TypeFor[time.Time]():
			return nil, fmt.Errorf("the marshal method that %s embeds would hide its other fields: give the field %s a name", t, declared.Name)
		case flattens && target != t && !slices.Contains(outer, target):
			if f.embedded, err = fieldsOf(target, append(outer, t)); err != nil {
				return nil, err
			} else if f.embedded == nil {
				hasUnexported = hasUnexported || target.NumField() > 0
				continue
			}
		case !declared.IsExported() && tag != "":
			return nil, fmt.Errorf("the field %s of %s has a json tag but is unexported: export it, or tag it `json:\"-\"`", declared.Name, t)
		case !declared.IsExported():
			hasUnexported = true
			continue
		}
		fields = append(fields, f)
	}
	if fields == nil && hasUnexported && outer == nil { // {} would say "known to be empty"
		return nil, fmt.Errorf("%s has only unexported fields: export some, give it a MarshalJSON method, or tag it `json:\"-\"`", t)
	}
	return fields, nil
}

// borrowsMarshaler reports whether a struct has other fields beside an embedded one that gives it its
// marshal method. Only the file name tells the compiler's wrapper for such a method from one with source.
func borrowsMarshaler(t reflect.Type) bool {
	if t.Kind() != reflect.Struct {
		return false
	}
	embedsOne, hasOthers := false, false
	for f := range t.Fields() {
		lends := f.Anonymous && (hasMarshaler(f.Type) || f.Type.Kind() == reflect.Pointer && hasMarshaler(f.Type.Elem()))
		hasOthers = hasOthers || !lends && (f.IsExported() || f.Anonymous) && f.Tag.Get("json") != "-"
		embedsOne = embedsOne || lends
	}
	for _, name := range []string{"MarshalJSONTo", "MarshalJSON", "MarshalText", "AppendText"} {
		method, ok := t.MethodByName(name)
		if !ok {
			method, ok = reflect.PointerTo(t).MethodByName(name)
		}
		if ok {
			code := runtime.FuncForPC(method.Func.Pointer())
			file, _ := code.FileLine(code.Entry())
			return embedsOne && hasOthers && file == "<autogenerated>"
		}
	}
	return false
}
