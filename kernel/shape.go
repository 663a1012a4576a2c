package kernel

import (
	"fmt"
	"maps"
	"slices"

	"github.com/kernelframe/kernelframe/internal/notation"
)

// Shape is what a caller declares about its state. The zero Shape declares nothing.
type Shape struct {
	sections []string
	declared map[string]bool
	keys     []rowKey
}

// rowKey says that the rows of the lists at an anchor are named by a field.
type rowKey struct {
	list notation.Anchor
	// A field with a dot in it may be one name, or the path to a field of an object.
	literal, nested notation.Field
}

func newRowKey(list notation.Anchor, field string) rowKey {
	key := rowKey{list: list, literal: notation.Field{Name: notation.Name(field)}}
	if path, err := notation.ParseAnchor(field); err == nil && len(path) == 2 {
		key.nested = notation.Field{Object: path[0], Name: path[1]}
	}
	return key
}

func (k *rowKey) fieldOf(row *notation.Node) notation.Field {
	if k.nested.Name != "" && k.literal.In(row) == nil {
		return k.nested
	}
	return k.literal
}

// NewShape checks the declared sections, and the keys that map a list's anchor to its id field.
func NewShape(sections []string, keys map[string]string) (*Shape, error) {
	shape := &Shape{}
	if len(sections) > 0 {
		shape.declared = make(map[string]bool, len(sections))
	}
	for i, section := range sections {
		name := notation.Name(section)
		if shape.declared[name] {
			return nil, &InputError{fmt.Sprintf("sections[%d]", i), notation.Shorten(name) + " is declared twice"}
		}
		shape.declared[name] = true
		shape.sections = append(shape.sections, name)
	}
	for _, list := range slices.Sorted(maps.Keys(keys)) {
		place := fmt.Sprintf("keys[%q]", list)
		anchor, err := notation.ParsePattern(list)
		if err != nil {
			return nil, &InputError{place, err.Error()}
		}
		if slices.ContainsFunc(shape.keys, func(k rowKey) bool { return slices.Equal(k.list, anchor) }) {
			return nil, &InputError{place, "repeated anchor"}
		}
		shape.keys = append(shape.keys, newRowKey(anchor, keys[list]))
	}
	slices.SortStableFunc(shape.keys, func(a, b rowKey) int { return wildcards(a.list) - wildcards(b.list) })
	return shape, nil
}

func wildcards(anchor notation.Anchor) (count int) {
	for _, name := range anchor {
		if name == notation.AnyName {
			count++
		}
	}
	return count
}

// keyFor returns the declared id field of a list, or nil. The most exact anchor wins.
func (s *Shape) keyFor(list notation.Anchor) *rowKey {
	for i, key := range s.keys {
		if slices.EqualFunc(key.list, list, func(want, name string) bool { return want == notation.AnyName || want == name }) {
			return &s.keys[i]
		}
	}
	return nil
}

func (b *Builder) arrangeSections(shape *Shape) error {
	for i := range b.root.Members {
		if name := b.root.Members[i].Name; !shape.declared[name] {
			return &InputError{name, "undeclared section: add it to options.sections"}
		}
	}
	for _, name := range shape.sections {
		section := b.root.Member(name)
		if section == nil || section.Kind == notation.Scalar && section.Text == "null" {
			section = &notation.Node{Name: name, Text: notation.Unknown}
		}
		b.pending = append(b.pending, *section)
	}
	b.root = notation.NewRoot(b.keep(notation.Sections, b.pending))
	return nil
}
