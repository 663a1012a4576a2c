package kernel

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kernelframe/kernelframe/internal/notation"
)

// Declaration is what a caller says about its state. The options of the same names describe the fields.
type Declaration struct {
	Sections     []string
	Keys         map[string]string
	Omit, Redact []string
	Round        map[string]int
}

// Shape is a checked Declaration. The zero Shape declares nothing.
type Shape struct {
	sections []string
	declared map[string]bool
	trie     // of the rules, the most exact first
	has      [len(optionNames)]bool
	remarks  string // a keyframe's lines on what is left out and rounded
}

// rowKey is the field that names the rows of a list. One with a dot in it may be one name, or the path
// to a field of an object.
type rowKey struct{ literal, nested notation.Field }

func newRowKey(field string) rowKey {
	key := rowKey{literal: notation.Field{Name: notation.Name(field)}}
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

// NewShape checks a declaration.
func NewShape(d Declaration) (*Shape, error) {
	shape := &Shape{}
	if len(d.Sections) > 0 {
		shape.declared = make(map[string]bool, len(d.Sections))
	}
	for i, section := range d.Sections {
		name := notation.Name(section)
		if shape.declared[name] {
			return nil, &InputError{fmt.Sprintf("sections[%d]", i), notation.Shorten(name) + " is declared twice"}
		}
		shape.declared[name] = true
		shape.sections = append(shape.sections, name)
	}
	for effect, patterns := range [][]string{omits: d.Omit, redacts: d.Redact, rounds: sortedKeys(d.Round), names: sortedKeys(d.Keys)} {
		for _, pattern := range patterns {
			if err := shape.add(effect, pattern, d); err != nil {
				return nil, &InputError{fmt.Sprintf("%s[%q]", optionNames[effect], pattern), err.Error()}
			}
		}
	}
	shape.remarks = shape.remark("left out", omits) + shape.remark("rounded", rounds)
	slices.SortStableFunc(shape.rules, func(a, b rule) int { return a.vagueness() - b.vagueness() })
	shape.trie = newTrie(shape.rules)
	return shape, nil
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

func (s *Shape) add(option int, given string, d Declaration) (err error) {
	const mostNames = 32
	r := rule{effect: effect(option), given: given, decimals: d.Round[given], key: newRowKey(d.Keys[given])}
	switch r.pattern, err = notation.ParsePattern(given); {
	case err != nil:
		return err
	case len(r.pattern) > mostNames:
		return fmt.Errorf("a pattern may have at most %d names", mostNames)
	case r.effect == rounds && (r.decimals < 0 || r.decimals > 100):
		return errors.New("the decimals must be from 0 to 100")
	case r.effect >= rounds && slices.ContainsFunc(s.rules, func(other rule) bool { return other.effect == r.effect && other.written == r.pattern.String() }):
		return errors.New("repeated anchor")
	}
	// These three take in all that is beneath a node, so a last ** says no more than a *.
	if r.written = r.pattern.String(); r.effect != names && r.pattern[len(r.pattern)-1] == notation.AnyDepth {
		r.pattern[len(r.pattern)-1] = notation.AnyName
	}
	s.rules, s.has[option] = append(s.rules, r), true
	return nil
}

func (s *Shape) remark(what string, of effect) string {
	var said []string
	for _, r := range s.rules {
		if r.effect == of && of == rounds {
			said = append(said, fmt.Sprintf("%s to %d decimals", r.written, r.decimals))
		} else if r.effect == of {
			said = append(said, r.written)
		}
	}
	if len(said) == 0 {
		return ""
	}
	slices.Sort(said)
	return "(" + what + ": " + strings.Join(slices.Compact(said), ", ") + ")\n"
}

// WithSections returns a shape that has the same cuts, these sections, and no keys.
func (s *Shape) WithSections(fixed *Shape) *Shape {
	if len(s.rules) == 0 {
		return fixed
	}
	both := *s
	both.sections, both.declared, both.has[names] = fixed.sections, fixed.declared, false
	return &both
}

func (b *Builder) arrangeSections() error {
	for i := range b.root.Members {
		if name := b.root.Members[i].Name; !b.shape.declared[name] && b.root.Members[i].Text != notation.Omitted {
			return &InputError{name, "undeclared section: add it to options.sections"}
		}
	}
	for _, name := range b.shape.sections {
		section := b.root.Member(name)
		if section == nil || section.Kind == notation.Scalar && section.Text == "null" {
			section = &notation.Node{Name: name, Text: notation.Unknown}
		}
		b.pending = append(b.pending, *section)
	}
	b.root = notation.NewRoot(b.keep(notation.Sections, b.pending))
	return nil
}
