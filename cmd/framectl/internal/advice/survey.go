package advice

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/internal/notation"
)

// survey guesses which fields cost most, so that only those need a replay.
type survey struct {
	secrets     *secretFinder
	fields      map[string]*field // by pattern
	whole       field
	before, now map[uint64]bool // the values of two turns, each hashed with its place
}

// field is the bytes at and beneath a pattern, in all turns.
type field struct {
	size, changed int
	parent        *field
	isBookkeeping bool
}

func (s *survey) add(root *notation.Node) {
	s.before, s.now = s.now, make(map[uint64]bool, len(s.now))
	s.visit(root, "", 0, &s.whole)
}

// visit charges a node's values to the nearest field at or above it, and to those that hold that field.
func (s *survey) visit(node *notation.Node, pattern string, place uint64, at *field) {
	const mostFields = 4096 // a state that is keyed by ids has no end of them
	if node.Kind == notation.Scalar {
		hash, bytes := place+xxhash.Sum64String(node.Text), len(node.Text)+2
		s.now[hash] = true
		for isNew := s.before != nil && !s.before[hash]; at != nil; at = at.parent {
			if at.size += bytes; isNew {
				at.changed += bytes
			}
		}
		return
	}
	isRows := node.Kind != notation.Object || pattern != "" && node.IsGrid()
	for i := range node.Members {
		member, name := &node.Members[i], node.Members[i].Name
		within := place*31 + xxhash.Sum64String(name)
		if isRows || s.secrets.in(name) != "" {
			s.visit(member, pattern+notation.AnyName+".", within, at)
			continue
		}
		key, isBookkeeping := pattern+name, s.secrets.meaningOf(name) == bookkeeping
		if s.fields[key] == nil && len(s.fields) < mostFields && !at.isBookkeeping {
			s.fields[strings.Clone(key)] = &field{parent: at, isBookkeeping: isBookkeeping}
		}
		s.visit(member, key+".", within, cmp.Or(s.fields[key], at))
	}
}

// share is a field's part of the state, or of what changes in it if that is more.
func (s *survey) share(f *field) float64 {
	return max(float64(f.size)/float64(s.whole.size+1), float64(f.changed)/float64(s.whole.changed+1))
}

// omits returns the costliest fields. One that is nearly all of its parent stands for that too.
func (s *survey) omits() (choices []Choice) {
	const mostOfAKind, nearlyAll = 4, 0.9
	patterns := slices.SortedFunc(maps.Keys(s.fields), func(a, b string) int {
		return cmp.Or(cmp.Compare(s.share(s.fields[b]), s.share(s.fields[a])), cmp.Compare(a, b))
	})
	stoodFor, chosen := map[*field]bool{}, map[bool]int{}
	for _, f := range s.fields {
		stoodFor[f.parent] = stoodFor[f.parent] || s.share(f) > nearlyAll*s.share(f.parent) && 2*f.size > f.parent.size
	}
	for _, pattern := range patterns {
		f, about, least := s.fields[pattern], "", costlyShare
		if f.isBookkeeping {
			about, least = "bookkeeping, to judge by its name", leastShare
		}
		if !stoodFor[f] && f.size < s.whole.size && s.share(f) >= least && chosen[f.isBookkeeping] < mostOfAKind {
			chosen[f.isBookkeeping]++
			choices = append(choices, Choice{Flag: flag("omit", pattern), About: about, least: least, options: &pb.Options{Omit: []string{pattern}}})
		}
	}
	return choices
}
