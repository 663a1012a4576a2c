package kernel

import (
	"slices"

	"github.com/kernelframe/kernelframe/internal/notation"
)

// effect is what a rule does to the nodes that its pattern matches.
type effect uint8

const (
	omits effect = iota
	redacts
	rounds
	names // the rows of a list
)

var optionNames = [...]string{"omit", "redact", "round", "keys"}

type rule struct {
	effect  effect
	given   string // the pattern as the caller spelled it
	written string // as a frame spells it
	pattern notation.Anchor
	// decimals is for rounds, and key for names.
	decimals int
	key      rowKey
}

// vagueness orders rules, so that the most exact pattern wins.
func (r *rule) vagueness() (count int) {
	for _, name := range r.pattern {
		switch name {
		case notation.AnyName:
			count++
		case notation.AnyDepth:
			count += notation.MaxDepth
		}
	}
	return count
}

// trie holds patterns by their common starts, so that many cost little more than one.
type trie struct {
	rules []rule
	steps []step // the first is no step, and the next two are the roots
	edges map[edge]int32
}

// The patterns of redact have a root of their own, since they match loosely.
const exactRoot, looseRoot = 1, 2

// step is how far the path to a node has come through some patterns.
type step struct {
	anyName, anyDepth int32   // the steps after a wildcard
	named             []int32 // those after a name
	ends              []int32 // the rules that are matched
	nearEnds          []int32 // those of redact that a scalar is matched by, though they go on beneath it
	loose, repeats    bool
	afterName         bool
}

type edge struct {
	from int32
	name string
}

func newTrie(rules []rule) trie {
	t := trie{rules, []step{looseRoot: {loose: true}}, map[edge]int32{}}
	for i, r := range rules {
		at := int32(exactRoot)
		if r.effect == redacts {
			at = looseRoot
		}
		for j, name := range r.pattern {
			if s := &t.steps[at]; s.loose && j > 0 && meansItsValue(r.pattern[j:], s.afterName) {
				s.nearEnds = append(s.nearEnds, int32(i))
			}
			at = t.extend(at, name)
		}
		t.steps[at].ends = append(t.steps[at].ends, int32(i))
	}
	return t
}

func isName(name string) bool { return name != notation.AnyName && name != notation.AnyDepth }

// meansItsValue reports whether the rest of a pattern, as in secret.** or env.PW.value, takes in a node that is a scalar.
func meansItsValue(rest notation.Anchor, afterName bool) bool {
	return !slices.ContainsFunc(rest, isName) || afterName && len(rest) == 1 && loosely(rest[0]) == "value"
}

func (t *trie) extend(at int32, name string) int32 {
	from, next := &t.steps[at], int32(len(t.steps))
	made := step{loose: from.loose, repeats: name == notation.AnyDepth, afterName: isName(name)}
	switch {
	case made.afterName:
		if from.loose {
			name = loosely(name)
		}
		if known := t.edges[edge{at, name}]; known != 0 {
			return known
		}
		t.edges[edge{at, name}], from.named = next, append(from.named, next)
	case made.repeats && from.anyDepth != 0:
		return from.anyDepth
	case made.repeats:
		from.anyDepth = next
	case from.anyName != 0:
		return from.anyName
	default:
		from.anyName = next
	}
	t.steps = append(t.steps, made)
	return next
}

// progress is a step that a node has reached. One that was carried into a list's member waits only for a name.
type progress struct {
	step    int32
	carried bool
}

// matcher follows a trie down a tree. It keeps each open node's progress on one stack.
type matcher struct {
	*trie
	stack []progress
	mark  int   // where the progress of the latest node starts
	where []int // by step, where it was last put on the stack
}

// start returns the progress at the root.
func (m *matcher) start(t *trie) []progress {
	m.trie, m.stack, m.mark = t, m.stack[:0], 0
	if m.where = slices.Grow(m.where[:0], len(t.steps))[:len(t.steps)]; len(t.rules) > 0 {
		for _, root := range []int32{exactRoot, looseRoot} {
			if s := &t.steps[root]; s.anyName+s.anyDepth != 0 || len(s.named) > 0 {
				m.push(progress{step: root})
			}
		}
	}
	return m.here()
}

// here returns the progress at the latest node. It lasts until leave.
func (m *matcher) here() []progress { return slices.Clip(m.stack[m.mark:]) }

func (m *matcher) leave(node []progress) { m.stack = m.stack[:len(m.stack)-len(node)] }

func (m *matcher) push(p progress) {
	for ; p.step != 0; p.step = m.steps[p.step].anyDepth {
		if at := m.where[p.step]; at < m.mark || at >= len(m.stack) || m.stack[at].step != p.step {
			m.where[p.step], m.stack = len(m.stack), append(m.stack, p)
		} else {
			m.stack[at].carried = m.stack[at].carried && p.carried
		}
		if p.carried {
			return
		}
	}
}

// enter begins the progress at a member, with what does not depend on its name. For redaction, a list
// may stand wherever one value was meant.
func (m *matcher) enter(parent []progress, inList bool) {
	m.mark = len(m.stack)
	for _, p := range parent {
		s := &m.steps[p.step]
		if s.repeats {
			m.push(p)
		} else if inList && s.loose && len(s.named) > 0 {
			m.push(progress{p.step, true})
		}
		if !p.carried {
			m.push(progress{step: s.anyName})
		}
	}
}

// goBy adds the progress that the member makes under a name, in the loose patterns or in the others.
func (m *matcher) goBy(parent []progress, name string, loose bool) {
	for _, p := range parent {
		if s := &m.steps[p.step]; s.loose == loose && len(s.named) > 0 {
			m.push(progress{step: m.edges[edge{p.step, name}]})
		}
	}
}

// enterNamed returns the progress at a named member.
func (m *matcher) enterNamed(parent []progress, name string) []progress {
	m.enter(parent, false)
	m.goBy(parent, name, false)
	if m.isLoose(parent) {
		name = loosely(name)
		m.goBy(parent, name, true)
		for _, p := range parent { // one row may stand where a list of them was meant
			if s := &m.steps[p.step]; s.loose && s.afterName && s.anyName != 0 && !p.carried {
				m.push(progress{step: m.edges[edge{s.anyName, name}]})
			}
		}
	}
	return m.here()
}

// enterAny returns the progress at a member that could go by any name.
func (m *matcher) enterAny(parent []progress) []progress {
	m.enter(parent, true)
	for _, p := range parent {
		for _, next := range m.steps[p.step].named {
			m.push(progress{step: next})
		}
	}
	return m.here()
}

// wantsName reports whether an exact pattern could tell a node's members apart.
func (m *matcher) wantsName(node []progress) bool {
	return slices.ContainsFunc(node, func(p progress) bool { return !m.steps[p.step].loose && len(m.steps[p.step].named) > 0 })
}

func (m *matcher) isLoose(node []progress) bool {
	return slices.ContainsFunc(node, func(p progress) bool { return m.steps[p.step].loose })
}

// matched returns the most exact rule with an effect that matches a node, or nil. If seen is not nil,
// every such rule is marked in it.
func (m *matcher) matched(node []progress, wanted effect, seen []bool) *rule {
	first := len(m.rules)
	for _, p := range node {
		for _, i := range m.steps[p.step].ends {
			if m.rules[i].effect == wanted {
				if first = min(first, int(i)); seen != nil {
					seen[i] = true
				}
			}
		}
	}
	if first == len(m.rules) {
		return nil
	}
	return &m.rules[first]
}

// matchedAsScalar reports whether a redact pattern that goes on beneath a scalar takes it in, and marks it in seen.
func (m *matcher) matchedAsScalar(node []progress, seen []bool) (found bool) {
	for _, p := range node {
		for _, i := range m.steps[p.step].nearEnds {
			seen[i], found = true, true
		}
	}
	return found
}
