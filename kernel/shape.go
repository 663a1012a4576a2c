package kernel

import (
	"fmt"
	"maps"
	"slices"
)

// Shape is what a caller declares about its state. The zero Shape declares nothing.
type Shape struct {
	sections []string
	declared map[string]bool
	keys     []rowKey
}

// rowKey says that the rows of the lists at an anchor are named by a field.
type rowKey struct {
	list Anchor
	// A field with a dot in it may be one name, or the path to a field of an object.
	literal, nested idField
}

func newRowKey(list Anchor, field string) rowKey {
	key := rowKey{list: list, literal: idField{name: Name(field)}}
	if path, err := ParseAnchor(field); err == nil && len(path) == 2 {
		key.nested = idField{path[0], path[1]}
	}
	return key
}

func (k *rowKey) fieldOf(row *Node) idField {
	if k.nested.name != "" && k.literal.in(row) == nil {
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
		name := Name(section)
		if shape.declared[name] {
			return nil, &InputError{fmt.Sprintf("sections[%d]", i), Shorten(name) + " is declared twice"}
		}
		shape.declared[name] = true
		shape.sections = append(shape.sections, name)
	}
	for _, list := range slices.Sorted(maps.Keys(keys)) {
		place := "keys[" + quote(list) + "]"
		anchor, err := parseAnchor(list, true)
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

func wildcards(anchor Anchor) (count int) {
	for _, name := range anchor {
		if name == anyName {
			count++
		}
	}
	return count
}

// keyFor returns the declared id field of a list, or nil. The most exact anchor wins.
func (s *Shape) keyFor(list Anchor) *rowKey {
	for i, key := range s.keys {
		if slices.EqualFunc(key.list, list, func(want, name string) bool { return want == anyName || want == name }) {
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
		if section == nil || section.Kind == Scalar && section.Text == "null" {
			section = &Node{Name: name, Text: Unknown}
		}
		b.pending = append(b.pending, *section)
	}
	b.root = NewRoot(b.keep(Sections, b.pending))
	return nil
}
