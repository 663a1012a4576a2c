package kernel

import (
	"github.com/kernelframe/kernelframe/internal/notation"
)

// share adds an earlier member of an object, whose text stands at an offset, and returns the end of that text.
func (b *Builder) share(g *guide, old cursor, position int32, at int) (end int) {
	member := len(b.outline.spans)
	end = b.shareText(g, old, old, at)
	b.outline.spans[member].position, b.outline.spans[member].shared = position, true
	if b.open[len(b.open)-1].earlier == nil {
		b.pending = appendShared(b.pending, g.node.Members[position:position+1])
	}
	return end
}

// shareRun does so for a member of a list, and for all those after it that are the same too.
func (b *Builder) shareRun(g *guide, first cursor, at int) (end int) {
	start := b.earlier.spans[first.span].start
	sameUpTo := start + int32(notation.CommonStart(b.earlier.state[start:g.textEnd], b.outline.state[at:]))
	last := first
	// The byte after a member has to be the same as well, or a number may have grown.
	for c := b.after(first); c.span < g.end && b.earlier.spans[c.span].end < sameUpTo; c = b.after(c) {
		last = c
	}
	b.pending = appendShared(b.pending, g.node.Members[first.ordinal:last.ordinal+1])
	return b.shareText(g, first, last, at)
}

// shareText counts the cells of some neighbouring members, and takes over their spans.
func (b *Builder) shareText(g *guide, first, last cursor, at int) (end int) {
	b.moveTo(g, last)
	for c := first; c != g.next; c = b.after(c) {
		b.cells += int(b.earlier.spans[c.span].cells)
	}
	if b.shared++; b.cells > b.limits.Cells {
		b.err = errUnlike
	}
	shift, from := int32(at)-b.earlier.spans[first.span].start, len(b.outline.spans)
	b.outline.spans = append(b.outline.spans, b.earlier.spans[first.span:g.next.span]...)
	for i := from; i < len(b.outline.spans); i++ {
		b.outline.spans[i].start += shift
		b.outline.spans[i].end += shift
	}
	return int(b.earlier.spans[last.span].end + shift)
}

func appendShared(nodes, earlier []notation.Node) []notation.Node {
	nodes = append(nodes, earlier...)
	for i := len(nodes) - len(earlier); i < len(nodes); i++ {
		nodes[i].Shared = true
	}
	return nodes
}
