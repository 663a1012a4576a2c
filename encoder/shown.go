package encoder

import (
	"slices"
	"strings"

	"github.com/kernelframe/kernelframe/internal/notation"
)

// shown is what transient frames have said of one node since the last kept frame. Those frames are
// gone, but the model's replies may quote them. A delta that left out a value which has gone back
// would let such a quote stand as the last word, so each delta speaks of all of this again.
//
// It shares no memory with any state.
type shown struct {
	whole      bool            // the node was given whole
	within     []*shown        // the members that changed in themselves
	came, left []notation.Node // the members that were added; those removed
	moved      []notation.Node // those that changed places
	reworded   bool

	address
	selector *selector          // of an unnamed row
	members  map[address]*shown // those of within, to find them at once
	noted    map[mention]bool   // those of came, left and moved
}

// address is a member's name, or an unnamed row's position in the kept list.
type address struct {
	name     string
	position int
}

func (c *change) address() address { return address{c.node.Name, c.position} }

type mention struct {
	verb verb
	text string
}

// record adds the changes that a transient frame states. It returns about how many bytes that took.
func (s *shown) record(c *change) (bytes int) {
	if c.action == set || c.action == replace || c.restyled {
		s.whole = true
		return 0
	}
	if s.members == nil {
		s.members, s.noted = map[address]*shown{}, map[mention]bool{}
	}
	for _, step := range c.steps {
		bytes += s.recordStep(step, c.node.Kind)
	}
	for i := range c.within {
		inner := &c.within[i]
		member := s.members[inner.address()]
		if member == nil {
			member = &shown{address: address{strings.Clone(inner.node.Name), inner.position}}
			if s.members[member.address], s.within = member, append(s.within, member); inner.selector != nil {
				member.selector = inner.selector.clone()
			}
			bytes += entryBytes + len(member.name)
		}
		bytes += member.record(inner)
	}
	return bytes
}

// About what an entry and a node take, apart from their text.
const entryBytes, nodeBytes = 256, 64

func (s *shown) recordStep(step step, of notation.Kind) (bytes int) {
	remember := func(list *[]notation.Node, verb verb, members []notation.Node) {
		for i := range members {
			kept, text := notation.Node{Name: strings.Clone(members[i].Name)}, members[i].Name
			if of == notation.List || of == notation.Lines {
				kept, text = notation.Clone(&members[i]), inline(&members[i])
				kept.Name = "" // it may be a selector
			}
			if !s.noted[mention{verb, text}] {
				s.noted[mention{verb, strings.Clone(text)}], *list = true, append(*list, kept)
				bytes += entryBytes + 2*len(text) + nodeBytes*notation.Count(&kept)
			}
		}
	}
	switch came, left := step.cameAndLeft(of); {
	case step.rewords:
		s.reworded = true
	case step.verb == moved:
		remember(&s.moved, moved, left)
	default:
		remember(&s.came, added, came)
		remember(&s.left, removed, left)
	}
	return bytes
}

func inline(n *notation.Node) string {
	var w notation.Writer
	w.Value(n)
	return string(w.Buf)
}

// cameAndLeft returns the members that a step brings, and those that it takes from their place.
func (s step) cameAndLeft(of notation.Kind) (came, left []notation.Node) {
	switch {
	case s.rewords || of == notation.Lines:
		return s.members, s.replaces
	case s.verb == added:
		return s.members, nil
	}
	return nil, s.members
}

// restate makes c, the change of the same node from the kept kernel, speak of all that was shown.
func (s *shown) restate(c *change) {
	switch {
	case c.action == set || c.action == replace || c.held.Kind != c.node.Kind && !c.restyled:
		return
	case c.restyled || s.whole && isSmall(c.node):
		selector, position := c.selector, c.position
		*c = restate(*c)
		c.selector, c.position = selector, position
		return
	}
	changed := make(map[address]int, len(c.within))
	for i := range c.within {
		changed[c.within[i].address()] = i
	}
	var held, now, taken notation.Index
	if len(s.came)+len(s.left)+len(s.moved) > 0 || c.node.Kind != notation.Object {
		held.Reset(c.held.Members)
		now.Reset(c.node.Members)
	}
	if c.node.Kind == notation.List {
		taken.Reset(c.membersOf(func(s step) bool { return s.verb == removed || s.rewords }))
	}
	var back []notation.Node
	for _, member := range s.within {
		if i, is := changed[member.address]; is {
			member.restate(&c.within[i])
		} else if inner, there := member.unchangedIn(c, &now, &taken); there {
			if member.selector == nil && (member.reworded || member.whole && !isSmall(inner.node)) {
				back = append(back, notation.Node{Name: member.name})
			} else if member.restate(&inner); inner.action != keep {
				c.within = append(c.within, inner)
			}
		}
	}
	c.sized = s.whole || len(s.left) > mostBack
	s.addNotes(c, back, &held, &now)
	if len(c.within)+len(c.steps) > 0 {
		c.action = edit
		c.flat = isRow(c) && !slices.ContainsFunc(c.within, func(inner change) bool { return !inner.flat })
	}
}

// Past these sizes, what has gone back is not spelled out: a node is only named, and a collection has
// its size and its latest few members.
const (
	mostRestated = 160
	mostBack     = 6
)

func isSmall(n *notation.Node) bool {
	return n.Kind == notation.Scalar || weigh(n, mostRestated) < mostRestated
}

// unchangedIn returns an empty change of this member, if it is still in the container. An unnamed row
// that the delta takes out is not, even if another row now has its values.
func (s *shown) unchangedIn(c *change, now, taken *notation.Index) (_ change, there bool) {
	var member *notation.Node
	if s.selector != nil {
		if row := &c.held.Members[s.position]; taken.Find(row) < 0 {
			member = row
		}
	} else if c.node.Kind == notation.Object {
		member = c.node.Member(s.name)
	} else if at := now.Find(&notation.Node{Name: s.name}); at >= 0 {
		member = &c.node.Members[at]
	}
	return change{node: member, held: member, selector: s.selector, position: s.position}, member != nil
}

// membersOf returns the members that some of the steps bring or take from their place.
func (c *change) membersOf(some func(step) bool) (members []notation.Node) {
	for _, step := range c.steps {
		if came, left := step.cameAndLeft(c.node.Kind); some(step) {
			members = append(append(members, came...), left...)
		}
	}
	for i := 0; c.node.Kind == notation.List && i < len(members); i++ {
		members[i].Name = "" // it may be a selector
	}
	return members
}

func (s *shown) addNotes(c *change, unchanged []notation.Node, held, now *notation.Index) {
	var spoken notation.Index
	spoken.Reset(c.membersOf(func(step) bool { return true }))
	hasOrder := slices.ContainsFunc(c.steps, func(s step) bool { return s.verb == moved })
	gone := slices.DeleteFunc(slices.Clone(s.came), func(n notation.Node) bool { return now.Find(&n) >= 0 || held.Find(&n) >= 0 })
	back := slices.Clone(s.left)
	if !hasOrder {
		back = append(back, s.moved...)
	}
	back = slices.DeleteFunc(back, func(n notation.Node) bool {
		was, is := held.Find(&n), now.Find(&n)
		return was < 0 || is < 0 || spoken.Find(&n) >= 0 || !notation.Equal(&c.held.Members[was], &c.node.Members[is])
	})
	if back = back[max(0, len(back)-mostBack):]; len(gone) > mostBack && (c.node.Kind == notation.Lines || c.node.Kind == notation.List) {
		gone, c.sized = gone[len(gone)-mostBack:], true
	}
	if len(unchanged) > 0 {
		c.steps = append(c.steps, step{verb: stillThere, members: unchanged})
	}
	if len(gone)+len(back) == 0 {
		return
	}
	all := append(slices.Clip(c.node.Members), gone...)
	for i := range c.held.Members { // the words must not fit what this delta removes or changes, either
		if old := &c.held.Members[i]; now.Find(old) < 0 {
			all = append(all, *old)
		}
	}
	words := wordsFor(c.node.Kind, all)
	note := func(verb verb, count int, position func(i int) int) {
		said := step{verb: verb}
		for i := range count {
			if name := words(position(i)); name != "" {
				said.members = append(said.members, notation.Node{Name: name})
			}
		}
		if len(said.members) > 0 {
			c.steps = append(c.steps, said)
		}
	}
	note(notThere, len(gone), func(i int) int { return len(c.node.Members) + i })
	note(stillThere, len(back), func(i int) int { return now.Find(&back[i]) })
}

// wordsFor returns a way to tell each of some members from the others. It gives "" where there is none.
func wordsFor(kind notation.Kind, members []notation.Node) func(position int) string {
	switch kind {
	case notation.Lines:
		text := locator{notation.LineFinder{Lines: members}}
		return func(line int) string {
			if !text.canFind(line) {
				return ""
			}
			return text.cue(line)
		}
	case notation.List:
		rows := picker{rows: members}
		return func(position int) string {
			if s := rows.pick(position, nil); s != nil {
				return s.asMember()
			} else if hasNamedRows(members[position]) {
				return ""
			}
			return inline(&members[position])
		}
	}
	return func(position int) string { return members[position].Name }
}
