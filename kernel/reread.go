package kernel

import (
	"errors"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kernelframe/kernelframe/internal/notation"
)

// This file reads a state beside an earlier one. A member whose text is the same, byte for byte, and at
// the same anchor, is shared with the earlier kernel as it stands: cut, sorted and named. All other text
// goes to the JSON decoder. Which earlier member to look at is a guess, and a bad one only costs time.

// errUnlike gives up the attempt, so that the state is read whole.
var errUnlike = errors.New("the state is unlike the earlier one")

// mostReread is how deep members are looked for. Each level compares its text again.
const mostReread = 16

// mostFar is how many times over the earlier state may be compared in looking further on.
const mostFar = 32

// guide is an earlier container, and how far the new one has come through it.
type guide struct {
	node    *notation.Node
	end     int // of its spans
	textEnd int32
	// Say that A B C D came before, A has been found, and one member has been missed since. If that one
	// was inserted, B comes next; if it was B with a change, C does. So next is at B, and inStep at C.
	next, inStep cursor
	missed       int
	guided       int // the span of the last row that guided a new one. None does so twice
	// isWhole says that node has all the members of its text, and no others.
	isWhole bool
	// isRow says that node is in a list, where it may be another row than the new one. If the rows are
	// named by metadata.name, idHolder is metadata, which no longer has all that its text has.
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
	g := guide{node: node, end: b.after(of).span, textEnd: b.earlier.spans[of.span].end, next: first, inStep: first}
	for first.span < g.end {
		first = b.after(first)
	}
	g.isWhole = node != nil && first.ordinal == len(node.Members)
	return g
}

// rereadState returns where the state ends.
func (b *Builder) rereadState(earlier *notation.Node, kind jsontext.Kind) int {
	start := int(b.outline.spans[0].start)
	b.farBytes = mostFar * len(b.earlier.state)
	switch {
	case byte(kind) != b.textOf(cursor{})[0]:
		b.err = errUnlike
		return start
	case kind == '[':
		return b.rereadValue(start, arraySection, b.newGuide(earlier.Member(arraySection), cursor{}))
	}
	root := b.newGuide(earlier, cursor{})
	if len(b.shape.sections) > 0 {
		root.isWhole = false
		return b.rereadMembers(start, &root, '}')
	}
	return b.rereadObject(start, &root)
}

// rereadValue reads the value at an offset, and returns its end. The guide's node may be nil.
func (b *Builder) rereadValue(at int, name string, g guide) (end int) {
	state := b.outline.state
	if g.node != nil && g.next.span < g.end && len(b.open) < mostReread && at < len(state) {
		switch kind := g.node.Kind; {
		case state[at] == '{' && kind == notation.Object:
			b.Open(name, notation.Object)
			end = b.rereadObject(at, &g)
			b.Close()
			return end
		case state[at] == '[' && (kind == notation.List || kind == notation.Rows) && g.isWhole:
			return b.rereadList(at, name, &g)
		}
	}
	b.seek(at)
	b.readValue(state, name)
	return b.offset()
}

func (b *Builder) rereadObject(at int, g *guide) (end int) {
	if b.err == nil {
		object := &b.open[len(b.open)-1]
		object.earlier, object.firstSpan = g.node.Members, len(b.outline.spans)
	}
	return b.rereadMembers(at, g, '}')
}

func (b *Builder) rereadList(at int, name string, g *guide) (end int) {
	b.Open(name, notation.List)
	before := b.shared
	end = b.rereadMembers(at, g, ']')
	if b.Close(); b.err == nil && b.shared > before {
		if b.earlierLists == nil {
			b.earlierLists = map[*notation.Node]*notation.Node{}
		}
		b.earlierLists[&b.pending[len(b.pending)-1].Members[0]], b.hasRows = g.node, true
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
		if node, position := b.fieldOf(g, old); g.mayShare(node) {
			return b.share(g, old, position, at)
		}
	}
	if b.seek(at); b.decoder.PeekKind() != '"' {
		b.err = errUnlike
		return at
	}
	key, inner := b.readLiteral(state, ""), guide{}
	old, found := b.find(g, func(c cursor) bool { return strings.HasPrefix(b.textOf(c), key) })
	node, position := (*notation.Node)(nil), int32(unplaced)
	if found {
		if node, position = b.fieldOf(g, old); g.mayShare(node) && b.standsAt(old, at) {
			return b.share(g, old, position, at)
		}
		inner = b.newGuide(node, old)
		b.moveTo(g, old)
	}
	member := b.beginSpan(at)
	b.outline.spans[member].position = position
	end = b.rereadValue(b.pass(skipSpace(state, b.offset()), ':'), notation.NameOfJSON(key), inner)
	b.endSpan(member, end)
	return end
}

func (b *Builder) rereadElement(at int, g *guide) (end int) {
	likely, inner := g.inStep, guide{}
	if old, found := b.find(g, func(c cursor) bool { return b.standsAt(c, at) }); found {
		return b.shareRun(g, old, at)
	}
	// A pattern can tell rows apart by their values, so it may treat the same text differently in this one.
	if g.guided < likely.span && likely.span < g.end && len(b.shape.rules) == 0 {
		inner, g.guided = b.newGuide(&g.node.Members[likely.ordinal], likely), likely.span
		inner.isRow, inner.idHolder = true, notation.ParseField(g.node.Text).Object
	}
	member := b.beginSpan(at)
	end = b.rereadValue(at, "", inner)
	b.endSpan(member, end)
	return end
}

// find looks for a member: next, then as far on as the missed ones, and now and then further.
func (b *Builder) find(g *guide, fits func(cursor) bool) (_ cursor, found bool) {
	if g.next.span < g.end && fits(g.next) {
		return g.next, true
	}
	if g.missed > 0 && g.inStep.span < g.end && fits(g.inStep) {
		return g.inStep, true
	}
	if g.missed++; g.missed&(g.missed-1) == 0 && g.next.span < g.end {
		for c := b.after(g.next); c.span < g.end && c.ordinal <= g.next.ordinal+8*g.missed && b.farBytes > 0; c = b.after(c) {
			if b.farBytes -= len(b.textOf(c)); fits(c) {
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

// fieldOf returns what became of an earlier member of an object, and its position. There is none if it
// was left out, or was an id.
func (b *Builder) fieldOf(g *guide, old cursor) (_ *notation.Node, position int32) {
	if position = b.earlier.spans[old.span].position; position == unplaced || !g.isWhole {
		text := b.textOf(old)
		position = int32(g.node.Position(notation.NameOfJSON(text[:notation.QuotedLen(text)])))
	}
	if position == unplaced {
		return nil, unplaced
	}
	return &g.node.Members[position], position
}

// mayShare is false for a row's member with a vague name, such as items: which field names the rows in
// that depends on the name of the row around it.
func (g *guide) mayShare(node *notation.Node) bool {
	return node != nil && (!g.isRow || node.Name != g.idHolder && (node.Kind == notation.Scalar || !isVague(node.Name)))
}
