package kernel

import (
	"math"
	"unsafe"

	"github.com/kernelframe/kernelframe/internal/buffers"
)

// Outline is the text of a JSON state, with where its members stand. The zero Outline has none.
type Outline struct {
	state  string
	spans  []span // the whole state's first; each is followed by those within it
	shape  *Shape
	limits Limits
}

// span is one member: its key, if it has one, and its value.
type span struct {
	start, end int32
	cells      int32
	within     int32 // spans
	position   int32 // among its object's sorted members, before any was cut; or unplaced
	shared     bool
}

const unplaced = -1

// leastOutlined is the size of the smallest container of scalars whose members get spans. A smaller
// one is quicker to read again whole.
const leastOutlined = 256

// canGuide reports whether another state can be read beside this one.
func (o *Outline) canGuide(state string, shape *Shape, limits Limits) bool {
	return len(o.spans) > 0 && o.shape == shape && o.limits == limits && max(len(state), len(o.state)) <= math.MaxInt32
}

// Bytes returns the memory that the outline keeps.
func (o *Outline) Bytes() int { return len(o.state) + cap(o.spans)*int(unsafe.Sizeof(span{})) }

// CopyOutline overwrites dst with the outline of the last state. It is empty if that was not JSON.
func (b *Builder) CopyOutline(dst *Outline) {
	spans := buffers.Keep(dst.spans, b.outline.spans)
	*dst = b.outline
	dst.spans = spans
}

func (b *Builder) beginSpan(start int) (index int) {
	b.outline.spans = buffers.Push(b.outline.spans, span{start: int32(start), cells: int32(b.cells), position: unplaced})
	return len(b.outline.spans) - 1
}

func (b *Builder) endSpan(index, end int) {
	s, within := &b.outline.spans[index], b.outline.spans[index+1:]
	if s.end, s.cells = int32(end), int32(b.cells)-s.cells; s.end-s.start < leastOutlined && int(s.cells) == len(within)+1 {
		b.outline.spans, within = b.outline.spans[:index+1], nil
	}
	s.within = int32(len(within))
}
