package encoder

import (
	"math"

	"github.com/kernelframe/kernelframe/internal/notation"
)

// Prices are those of a token read from the provider's cache and written to it, over the input price.
type Prices struct{ Read, Write float64 }

// checkpoint is what the checkpointed policy knows of the wakes since the last kept frame.
type checkpoint struct {
	shown shown
	bytes int // that shown takes
	// parts are those of the last delta, by their paths, and size is their sum.
	parts map[uint64]part
	size  int
	// unknown says that the kept frames came from a transcript, so earlier wakes went unseen.
	unknown bool
}

// part is a piece of a delta, such as one value.
type part struct {
	value uint32 // a hash
	age   uint32 // in how many deltas before this one it stood with that value
}

func (c *checkpoint) memory() int { return c.bytes + 48*len(c.parts) }

// history is how long the reader's messages have lasted, in wakes.
type history struct{ age, lastLife int }

func (h *history) restart() { *h = history{lastLife: h.age} }

// left guesses for how many more wakes a kept frame will be read: until the history is as old as the
// last one grew, if there was one.
func (h history) left() float64 {
	const usual = 60
	if h.age < h.lastLife {
		return float64(h.lastLife - h.age)
	}
	return float64(max(usual, h.age/3))
}

// worthKeeping weighs keeping a delta now against keeping a later one.
//
// Keeping ends the repeats: each part is taken to stand still for about as long as it has already.
// It costs a cache write, and a read at each later wake. But only the parts that will be overwritten
// count, since a later kept frame would hold the rest anyway. Their share is taken to be what this
// delta overwrites of the last kept one.
func (c *checkpoint) worthKeeping(changes *change, kept *checkpoint, left float64, unseen int, prices *Prices) bool {
	w := weighing{last: c.parts, kept: kept.parts, parts: make(map[uint64]part, len(c.parts)), left: left}
	w.change(changes, 0)
	c.parts, c.size = w.parts, w.size
	overwritten := 0.5
	if kept.size > 0 {
		overwritten = min(1, float64(w.again)/float64(kept.size))
	}
	if c.unknown { // so many turns went unseen, and a part is taken to have stood for some of them
		w.repeats = float64(w.size) * min(unseenAge*float64(unseen), left)
	}
	wasted := leadCost + max(overwritten*float64(w.size), float64(w.again))
	return w.repeats > (prices.Write-1+prices.Read*w.left)*wasted
}

const unseenAge = 0.3

type weighing struct {
	last, kept, parts map[uint64]part
	left              float64
	size              int     // of the delta
	again             int     // of the parts that the last kept delta had too
	repeats           float64 // what sending the parts again is expected to come to
}

func (w *weighing) part(path uint64, value uint32, size int) {
	now := part{value: value}
	if last, seen := w.last[path]; seen && last.value == value {
		now.age = last.age + 1
	}
	if _, seen := w.kept[path]; seen {
		w.again += size
	}
	w.parts[path], w.size = now, w.size+size
	w.repeats += float64(size) * min(float64(now.age)+0.5, w.left)
}

func (w *weighing) change(c *change, path uint64) {
	switch {
	case c.action == set && c.node.Kind == notation.Scalar:
		w.part(path, c.node.Hash(), len(c.node.Text)+1+len(c.node.Name)/2)
		return
	case c.action == set || c.action == replace:
		w.whole(c.node, path)
		return
	}
	for _, s := range c.steps {
		if s.rewords || c.node.Kind == notation.Lines {
			w.part(notation.HashName(path, string(s.verb)), 0, len(s.verb))
		}
		for i := range s.members {
			if member := &s.members[i]; s.verb == added || member.Name == "" {
				w.whole(member, path)
			} else {
				w.part(notation.HashName(path+1, member.Name), 0, len(member.Name)+1)
			}
		}
	}
	for i := range c.within {
		inner := &c.within[i]
		w.change(inner, notation.HashName(path+uint64(inner.position), inner.node.Name))
	}
}

// whole weighs a node that is written out. Its names are parts too: once it is kept, only the values
// that move are sent.
func (w *weighing) whole(n *notation.Node, path uint64) {
	if n.Name == "" {
		w.part(path^uint64(n.Hash()), 0, weigh(n, math.MaxInt))
		return
	}
	path = notation.HashName(path, n.Name)
	if w.part(path+2, 0, len(n.Name)/2+1); n.Kind == notation.Scalar {
		w.part(path, n.Hash(), len(n.Text))
	}
	for i := range n.Members {
		w.whole(&n.Members[i], path)
	}
}
