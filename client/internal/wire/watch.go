package wire

import (
	"bytes"
	"maps"
	"reflect"
	"unsafe"
)

// Watch tells whether a message has been edited, at a small part of the cost of marshalling it again. It keeps
// a shallow copy of each piece of memory that the message refers to. Strings cannot change, so their text is not copied.
type Watch struct {
	own     []byte
	regions []region
	fields  []watchedField
	texts   [][2]map[string]string
	blind   bool // the message refers to something that cannot be watched
}

type region struct{ live, saved []byte }

// watchedField is a field of an object that had so many. An empty object has one with no name and no value.
type watchedField struct {
	live  Object
	count int
	name  string
	value any
}

// NewWatch takes a member of a slice.
func NewWatch(message reflect.Value) Watch {
	w := Watch{own: memoryOf(copyOf(message))}
	w.follow(message, false, 0)
	return w
}

// Unchanged reports whether message, which has the same type, is sure to be as it was. It may have moved to another slice.
func (w *Watch) Unchanged(message reflect.Value) bool {
	same := !w.blind && bytes.Equal(memoryOf(message), w.own)
	for _, r := range w.regions {
		same = same && bytes.Equal(r.live, r.saved)
	}
	for i := range w.fields {
		field := &w.fields[i]
		value, found := field.live[field.name]
		same = same && len(field.live) == field.count && (found || field.count == 0) && wordsOf(&value) == wordsOf(&field.value)
	}
	for _, pair := range w.texts {
		same = same && maps.Equal(pair[0], pair[1])
	}
	return same
}

// memoryOf returns a view of an addressable value, which keeps it, and all that it points to, alive.
func memoryOf(v reflect.Value) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(v.UnsafeAddr())), v.Type().Size()) //nolint:gosec // it is only compared
}

func wordsOf(value *any) [2]unsafe.Pointer {
	return *(*[2]unsafe.Pointer)(unsafe.Pointer(value)) //nolint:gosec // == would panic on a map or a slice
}

// follow watches what v refers to. What a hidden field refers to is not safe to read: another goroutine may be writing to it.
func (w *Watch) follow(v reflect.Value, hidden bool, depth int) {
	switch kind := v.Kind(); {
	case w.blind, kind <= reflect.Complex128, kind == reflect.String, v.IsZero():
	case kind == reflect.Struct:
		w.followFields(v, hidden, depth)
	case hidden || depth > maxDepth:
		w.blind = true
	case kind == reflect.Interface:
		w.follow(v.Elem(), false, depth+1)
	case kind == reflect.Pointer:
		w.regions = append(w.regions, region{memoryOf(v.Elem()), memoryOf(copyOf(v.Elem()))})
		w.follow(v.Elem(), false, depth+1)
	case kind == reflect.Slice:
		w.followSlice(v, depth+1)
	default:
		w.followMap(v.Interface(), depth+1)
	}
}

func (w *Watch) followFields(v reflect.Value, hidden bool, depth int) {
	layout := layoutOf(v.Type())
	for i, isHidden := range layout.hidden {
		if i != layout.metadata || hidden {
			w.follow(v.Field(i), hidden || isHidden, depth)
		} else if extras, override, _ := layout.extensions(v); extras != nil || override != nil {
			w.follow(reflect.ValueOf(override), false, depth+1)
			w.follow(reflect.ValueOf(extras), false, depth+1)
		}
	}
}

func (w *Watch) followSlice(v reflect.Value, depth int) {
	if v.Type() == reflect.TypeFor[[]byte]() && v.Len() > longBase64 {
		return // an image or a file, which the server is not sent
	}
	size := v.Len() * int(v.Type().Elem().Size())
	saved := reflect.AppendSlice(reflect.Zero(v.Type()), v)
	w.regions = append(w.regions, region{
		unsafe.Slice((*byte)(v.UnsafePointer()), size), unsafe.Slice((*byte)(saved.UnsafePointer()), size), //nolint:gosec // they are only compared
	})
	for i := 0; i < v.Len() && v.Type().Elem().Kind() != reflect.Uint8; i++ {
		w.follow(v.Index(i), false, depth)
	}
}

func (w *Watch) followMap(value any, depth int) {
	switch live := value.(type) {
	case map[string]string:
		w.texts = append(w.texts, [2]map[string]string{live, maps.Clone(live)})
	case Object:
		if len(live) == 0 {
			w.fields = append(w.fields, watchedField{live: live})
		}
		for name, field := range live {
			w.fields = append(w.fields, watchedField{live, len(live), name, field})
			w.follow(reflect.ValueOf(field), false, depth)
		}
	default:
		w.blind = true
	}
}
