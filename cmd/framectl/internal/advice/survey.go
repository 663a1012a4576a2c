package advice

import (
	"slices"
	"strings"

	"github.com/kernelframe/kernelframe/internal/notation"
)

const (
	mostTracked  = 4096 // names or lists; a state that is keyed by ids has no end of them
	keptDecimals = 2
	longDecimals = 6 // more than a price or a rate is quoted in
)

// survey is what one pass over a trace shows of the fields that could be cut.
type survey struct {
	meanings meanings
	forms    forms
	fields   map[string]*field // by name, wherever it stands
	lists    map[string]*list  // of rows without names, by pattern
	owners   map[string]owner  // of each opaque value in this wake
	path     notation.Anchor   // with * for each row
}

type field struct {
	bytes    int  // at and beneath it, in all wakes
	readable bool // some value is not opaque
	opaque   bool // some value is
	needed   bool // it names rows, or one of its values stands somewhere else too
	decimals int  // the most of any number
}

// owner is a field, and the name of what holds it.
type owner struct{ holder, name string }

// list has the fields that have told its rows apart in every wake, with the bytes of their values.
type list struct {
	keys  map[string]int
	bytes int
}

func (s *survey) add(root *notation.Node) {
	clear(s.owners)
	s.visit(root, owner{})
}

func (s *survey) field(name string) *field {
	f := s.fields[name]
	if f == nil {
		if f = (&field{}); len(s.fields) < mostTracked && name != "" && s.forms.of(name) == "" {
			s.fields[strings.Clone(name)] = f
		}
	}
	return f
}

// visit returns a node's size. at is the nearest field at or above it.
func (s *survey) visit(node *notation.Node, at owner) (bytes int) {
	if node.Kind == notation.Scalar {
		s.addScalar(node.Text, at)
		return len(node.Text)
	}
	if node.Kind == notation.Rows {
		id := notation.ParseField(node.Text)
		s.field(id.Name).needed, s.field(id.Object).needed = true, true
	}
	isRows := node.Kind == notation.Rows || node.Kind == notation.List || node.Kind == notation.Lines || len(s.path) > 0 && node.IsGrid()
	for i := range node.Members {
		member, here, step := &node.Members[i], at, notation.AnyName
		hexRuns(member.Name, func(run string) { s.claim(run, owner{}) })
		if !isRows {
			if here = (owner{at.name, member.Name}); s.forms.of(member.Name) == "" {
				step = member.Name
			}
		}
		s.path = append(s.path, step)
		size := len(member.Name) + s.visit(member, here)
		if s.path, bytes = s.path[:len(s.path)-1], bytes+size; !isRows {
			f := s.field(member.Name)
			f.bytes, f.readable = f.bytes+size, f.readable || member.Kind != notation.Scalar
		}
	}
	if node.Kind == notation.List && node.HoldsRows() {
		s.addList(node, bytes)
	}
	return bytes
}

func (s *survey) addScalar(text string, at owner) {
	f := s.field(at.name)
	if notation.ReadsAsNumber(text) {
		f.readable, f.decimals = true, max(f.decimals, decimalsOf(text))
		return
	}
	hex := 0
	hexRuns(text, func(run string) {
		hex += len(run)
		s.claim(run, at)
	})
	if 3*hex >= 2*len(text) && !strings.Contains(text, " ") {
		f.opaque = true
	} else if isText(&notation.Node{Text: text}) {
		f.readable = true
	}
}

// claim notes where an opaque value stands. If that is in two fields, one of them refers to the other.
func (s *survey) claim(value string, by owner) {
	if first, seen := s.owners[value]; !seen {
		s.owners[value] = by
	} else if first != by {
		s.field(first.name).needed, s.field(by.name).needed = true, true
	}
}

func (s *survey) addList(node *notation.Node, bytes int) {
	const longestKey = 64
	pattern := s.path.String()
	l := s.lists[pattern]
	if l == nil {
		if len(s.lists) >= mostTracked {
			return
		}
		l = &list{keys: map[string]int{}}
		s.lists[strings.Clone(pattern)] = l
		for _, member := range node.Members[0].Members {
			if s.meanings.of(member.Name) == plain && !strings.ContainsAny(member.Name, `"=`) && s.forms.of(member.Name) == "" {
				l.keys[strings.Clone(member.Name)] = 0
			}
		}
	}
	if len(node.Members) > 1 {
		l.bytes += bytes
	}
	for key := range l.keys {
		values := make([]string, 0, len(node.Members))
		for i := range node.Members {
			// A number is more often a measure or a position than an identity.
			if value := node.Members[i].Member(key); value != nil && value.Kind == notation.Scalar && isText(value) && len(value.Text) <= longestKey {
				values, l.keys[key] = append(values, value.Text), l.keys[key]+len(value.Text)
			}
		}
		if slices.Sort(values); len(slices.Compact(values)) < len(node.Members) {
			delete(l.keys, key)
		}
	}
}
