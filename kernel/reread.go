package kernel

import (
	"errors"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kernelframe/kernelframe/internal/buffers"
	"github.com/kernelframe/kernelframe/internal/notation"
)

// This file reads a state beside an earlier one. A member whose text is the same, byte for byte, and at
// the same anchor, is shared with the earlier kernel as it stands: cut, sorted and named. All other text
// goes to the JSON decoder. Which earlier member to look at is a guess, and a bad one only costs time.

// The values of Node.Origin.
const (
	fresh    = iota
	shared   // whole, with an earlier kernel
	fromCell // a list with shared parts, from one that did not hold rows
	fromRows // from one that did. Until its rows are named, its Text is the field that named those
)

// errUnlike gives up the attempt, so that the state is read whole.
var errUnlike = errors.New("the state is unlike the earlier one")

// mostReread is how deep members are looked for. Each level compares its text again.
const mostReread = 16

// guide is an earlier container, and how far the new one has come through it.
type guide struct {
	node *notation.Node
	end  int // of its spans
	// next follows the last member that was found. inStep is as far past it as members have been missed since.
	next, inStep cursor
	missed       int
	// Of a list's row: it may be another row than the new one, and idHolder has lost the id.
	isRow    bool
	idHolder string
}

type cursor struct{ span, ordinal int }

func (b *Builder) after(c cursor) cursor {
	return cursor{c.span + 1 + int(b.earlier.spans[c.span].within), c.ordinal + 1}
}

func (b *Builder) textOf(c cursor) string {
	s := &b.earlier.spans[c.span]
	return b.earlier.state[s.start:s.end]
}

func (b *Builder) newGuide(node *notation.Node, of cursor) guide {
	first := cursor{span: of.span + 1}
	return guide{node: node, end: b.after(of).span, next: first, inStep: first}
}

// rereadState returns where the state ends.
func (b *Builder) rereadState(earlier *notation.Node, kind jsontext.Kind) int {
	start := int(b.outline.spans[0].start)
	switch {
	case byte(kind) != b.textOf(cursor{})[0]:
		b.err = errUnlike
		return start
	case kind == '[':
		return b.rereadValue(start, arraySection, b.newGuide(earlier.Member(arraySection), cursor{}))
	}
	root := b.newGuide(earlier, cursor{})
	return b.rereadMembers(start, &root, '}')
}

// rereadValue reads the value at an offset, and returns its end. The guide's node may be nil.
func (b *Builder) rereadValue(at int, name string, g guide) (end int) {
	state := b.outline.state
	if g.node != nil && g.next.span < g.end && len(b.open) < mostReread && at < len(state) {
		switch kind := g.node.Kind; {
		case state[at] == '{' && kind == notation.Object:
			b.Open(name, notation.Object)
			end = b.rereadMembers(at, &g, '}')
			b.Close()
			return end
		case state[at] == '[' && (kind == notation.List || kind == notation.Rows) && b.isUncut(&g):
			return b.rereadList(at, name, &g)
		}
	}
	b.seek(at)
	b.readValue(state, name)
	return b.offset()
}

// isUncut reports whether a list still has all the members of its text, and so has them in the same positions.
func (b *Builder) isUncut(list *guide) bool {
	if !b.shape.has[omits] {
		return true
	}
	c := list.next
	for c.span < list.end {
		c = b.after(c)
	}
	return c.ordinal == len(list.node.Members)
}

func (b *Builder) rereadList(at int, name string, g *guide) (end int) {
	b.Open(name, notation.List)
	before := b.shared
	end = b.rereadMembers(at, g, ']')
	if b.Close(); b.err == nil && b.shared > before {
		list := &b.pending[len(b.pending)-1]
		if list.Origin, list.Text, b.hasRows = fromCell, g.node.Text, true; g.node.HoldsRows() {
			list.Origin = fromRows
		}
	}
	return end
}

// rereadMembers reads from a container's opening bracket, and returns the offset after its closing one.
func (b *Builder) rereadMembers(at int, g *guide, closer byte) int {
	state := b.outline.state
	if at = skipSpace(state, at+1); at < len(state) && state[at] == closer {
		return at + 1
	}
	for b.err == nil {
		if closer == '}' {
			at = b.rereadField(at, g)
		} else {
			at = b.rereadElement(at, g)
		}
		if at = skipSpace(state, at); at < len(state) && state[at] == closer {
			return at + 1
		}
		at = b.pass(at, ',')
	}
	return at
}

// pass moves past a sign, and the space after it.
func (b *Builder) pass(at int, sign byte) int {
	if state := b.outline.state; at < len(state) && state[at] == sign {
		return skipSpace(state, at+1)
	}
	b.err = errUnlike
	return at
}

func (b *Builder) rereadField(at int, g *guide) (end int) {
	state := b.outline.state
	if old := g.next; old.span < g.end && b.standsAt(old, at) {
		if node := b.fieldOf(g, old); g.mayShare(node) {
			return b.share(g, old, node, at)
		}
	}
	if b.seek(at); b.decoder.PeekKind() != '"' {
		b.err = errUnlike
		return at
	}
	key, inner := b.readLiteral(state, ""), guide{}
	old, found := b.find(g, func(c cursor) bool { return strings.HasPrefix(b.textOf(c), key) })
	member := len(b.outline.spans)
	if found {
		node := b.fieldOf(g, old)
		if g.mayShare(node) && b.standsAt(old, at) {
			return b.share(g, old, node, at)
		}
		inner = b.newGuide(node, old)
		b.moveTo(g, old)
	}
	if b.beginSpan(at); found {
		b.outline.spans[member].position = b.earlier.spans[old.span].position
	}
	end = b.rereadValue(b.pass(skipSpace(state, b.offset()), ':'), notation.NameOfJSON(key), inner)
	b.endSpan(member, end)
	return end
}

func (b *Builder) rereadElement(at int, g *guide) (end int) {
	likely, inner := g.inStep, guide{}
	if old, found := b.find(g, func(c cursor) bool { return b.standsAt(c, at) }); found {
		return b.share(g, old, &g.node.Members[old.ordinal], at)
	}
	// A pattern can tell rows apart by their values, so it may treat the same text differently in this one.
	if likely.span < g.end && len(b.shape.rules) == 0 {
		inner = b.newGuide(&g.node.Members[likely.ordinal], likely)
		inner.isRow, inner.idHolder = true, notation.ParseField(g.node.Text).Object
	}
	member := b.beginSpan(at)
	end = b.rereadValue(at, "", inner)
	b.endSpan(member, end)
	return end
}

// find looks for a member: next, then as far on as the missed ones, and now and then further, so that
// the time stays linear.
func (b *Builder) find(g *guide, fits func(cursor) bool) (_ cursor, found bool) {
	if g.next.span < g.end && fits(g.next) {
		return g.next, true
	}
	if g.missed > 0 && g.inStep.span < g.end && fits(g.inStep) {
		return g.inStep, true
	}
	if g.missed++; g.missed&(g.missed-1) == 0 && g.next.span < g.end {
		for c := b.after(g.next); c.span < g.end && c.ordinal <= g.next.ordinal+8*g.missed; c = b.after(c) {
			if fits(c) {
				return c, true
			}
		}
	}
	if g.inStep.span < g.end {
		g.inStep = b.after(g.inStep)
	}
	return cursor{}, false
}

func (b *Builder) moveTo(g *guide, found cursor) {
	g.next, g.missed = b.after(found), 0
	g.inStep = g.next
}

// standsAt reports whether the state has an earlier member's text at an offset, and not just a longer number.
func (b *Builder) standsAt(old cursor, at int) bool {
	rest, same := strings.CutPrefix(b.outline.state[at:], b.textOf(old))
	return same && rest != "" && (rest[0] == ',' || rest[0] == '}' || rest[0] == ']' || rest[0] <= ' ')
}

// fieldOf returns what became of an earlier member of an object, or nil if it was left out or was an id.
func (b *Builder) fieldOf(g *guide, old cursor) *notation.Node {
	text, position := b.textOf(old), &b.earlier.spans[old.span].position
	if int(*position) < len(g.node.Members) {
		node := &g.node.Members[*position]
		if rest, same := strings.CutPrefix(text[1:], node.Name); same && node.Name[0] != '"' && rest[0] == '"' {
			return node
		}
	}
	at := g.node.Position(notation.NameOfJSON(text[:notation.QuotedLen(text)]))
	if at < 0 {
		return nil
	}
	*position = int32(at)
	return &g.node.Members[at]
}

func (g *guide) mayShare(node *notation.Node) bool {
	return node != nil && (!g.isRow || node.Name != g.idHolder && (node.Kind == notation.Scalar || !isVague(node.Name)))
}

// share adds an earlier member, whose text stands at an offset, and returns the end of that text.
func (b *Builder) share(g *guide, old cursor, node *notation.Node, at int) (end int) {
	b.moveTo(g, old)
	spans := b.earlier.spans[old.span:g.next.span]
	b.cells += int(spans[0].cells) - 1
	if b.shared++; b.admit("") {
		b.pending = buffers.Push(b.pending, *node)
		b.pending[len(b.pending)-1].Origin = shared
	}
	shift := int32(at) - spans[0].start
	for _, s := range spans {
		s.start, s.end = s.start+shift, s.end+shift
		b.outline.spans = buffers.Push(b.outline.spans, s)
	}
	return int(spans[0].end + shift)
}
