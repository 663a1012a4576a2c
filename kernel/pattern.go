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

// progress says that the path to a node has matched a rule's pattern up to one of its names.
type progress struct{ rule, at int32 }

// matcher follows the patterns of some rules down a tree. It keeps each open node's progress on one stack.
type matcher struct {
	rules []rule
	stack []progress
}

// start returns the progress at the root.
func (m *matcher) start(rules []rule) []progress {
	m.rules, m.stack = rules, m.stack[:0]
	for i := range rules {
		m.push(0, progress{int32(i), 0})
	}
	return m.stack
}

func (m *matcher) push(mark int, p progress) {
	// A rule's entries stand together and in order, so a repeat can only be among the last few.
	for i := len(m.stack) - 1; i >= mark && m.stack[i].rule == p.rule && m.stack[i].at >= p.at; i-- {
		if m.stack[i] == p {
			return
		}
	}
	m.stack = append(m.stack, p)
	if pattern := m.rules[p.rule].pattern; int(p.at) < len(pattern) && pattern[p.at] == notation.AnyDepth {
		m.push(mark, progress{p.rule, p.at + 1})
	}
}

// enter returns the progress at a member, from that at its parent. It lasts until leave. goesBy
// reports whether a name in a rule's pattern means this member.
func (m *matcher) enter(parent []progress, goesBy func(r *rule, name string) bool) []progress {
	mark := len(m.stack)
	for _, p := range parent {
		switch r := &m.rules[p.rule]; {
		case int(p.at) == len(r.pattern):
		case r.pattern[p.at] == notation.AnyDepth:
			m.push(mark, p)
		case r.pattern[p.at] == notation.AnyName || goesBy(r, r.pattern[p.at]):
			m.push(mark, progress{p.rule, p.at + 1})
		}
	}
	return slices.Clip(m.stack[mark:])
}

func (m *matcher) enterNamed(parent []progress, name string) []progress {
	return m.enter(parent, func(_ *rule, wanted string) bool { return wanted == name })
}

func (m *matcher) leave(member []progress) { m.stack = m.stack[:len(m.stack)-len(member)] }

// matched returns the most exact rule with an effect that matches a node, or nil. If seen is not nil,
// every such rule is marked in it.
func (m *matcher) matched(node []progress, wanted effect, seen []bool) (first *rule) {
	for _, p := range node {
		if r := &m.rules[p.rule]; r.effect == wanted && int(p.at) == len(r.pattern) {
			if first == nil {
				first = r
			}
			if seen != nil {
				seen[p.rule] = true
			}
		}
	}
	return first
}
