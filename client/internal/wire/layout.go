package wire

import (
	"reflect"
	"slices"
	"strings"
	"sync"
)

// layout is how a struct type appears on the wire.
type layout struct {
	fields   map[string]int
	hidden   []bool // for each field, whether encoding/json leaves it out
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
		l.hidden = append(l.hidden, !field.IsExported() || tag[0] == "-")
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

func (l *layout) field(name string) (int, bool) {
	i, ok := l.fields[name]
	for own, at := range l.fields {
		if !ok && fold(own) == fold(name) {
			return at, true
		}
	}
	return i, ok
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

// extensions returns a struct's extra fields, and any value that is sent in place of the whole of it.
func (l *layout) extensions(v reflect.Value) (extras Object, override any, isOverridden bool) {
	if l.metadata >= 0 && !v.Field(l.metadata).IsZero() {
		if extended, ok := reflect.TypeAssert[extensible](v); ok {
			extras = extended.ExtraFields()
			override, isOverridden = extended.Overrides()
		}
	}
	return extras, override, isOverridden
}

func (l *layout) isOverridden(v reflect.Value) bool {
	_, _, isOverridden := l.extensions(v)
	return isOverridden
}

func lowerFirst(name string) string { return strings.ToLower(name[:1]) + name[1:] }
