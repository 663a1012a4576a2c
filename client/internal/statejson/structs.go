package statejson

import (
	"cmp"
	"fmt"
	"reflect"
	"strings"
	"sync"
)

type field struct {
	index    int
	name     string
	plan     func() plan
	embedded func() plan // writes an embedded struct's fields among its parent's; nil for other fields
}

func structPlan(t reflect.Type) plan {
	members := fieldsPlan(t)
	return func(w *writer, v reflect.Value) error {
		return w.container('{', '}', func() error { return members(w, v) })
	}
}

// fieldsPlan takes names and "-" from json tags. It ignores omitempty and omitzero: a quantity of 0 or an
// empty list of orders is state, and leaving it out would tell the model that it is unknown.
func fieldsPlan(t reflect.Type) plan {
	var fields []field
	for declared := range t.Fields() {
		tag, target := declared.Tag.Get("json"), declared.Type
		if target.Kind() == reflect.Pointer {
			target = target.Elem()
		}
		name, _, _ := strings.Cut(tag, ",")
		f := field{index: declared.Index[0], name: cmp.Or(name, declared.Name), plan: lazyPlan(declared.Type)}
		switch {
		case tag == "-" || declared.Name == "_" || isLock(target):
			continue
		case declared.Anonymous && name == "" && target.Kind() == reflect.Struct && ownPlan(target) == nil:
			f.embedded = sync.OnceValue(func() plan { return fieldsPlan(target) })
		case !declared.IsExported():
			return refusal(fmt.Errorf("%s has the unexported field %s: export it, or tag it `json:\"-\"`", t, declared.Name))
		}
		fields = append(fields, f)
	}
	return func(w *writer, v reflect.Value) error {
		for i := range fields {
			if err := fields[i].write(w, v.Field(fields[i].index)); err != nil {
				return err
			}
		}
		return nil
	}
}

func (f *field) write(w *writer, v reflect.Value) error {
	if f.embedded != nil {
		if inner := reflect.Indirect(v); inner.IsValid() {
			return w.deeper(func() error { return f.embedded()(w, inner) })
		}
	}
	return w.member(f.name, func() error { return f.plan()(w, v) })
}

func isLock(t reflect.Type) bool {
	return t.PkgPath() == "sync" && strings.HasSuffix(t.Name(), "Mutex")
}
