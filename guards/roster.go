package guards

import (
	"slices"

	"github.com/kernelframe/kernelframe/internal/buffers"
	"github.com/kernelframe/kernelframe/internal/notation"
)

// roster is the order of a collection while a delta changes its members: a circular linked list, so that
// each change takes constant time. Link 0 is the head, the members from before the delta follow in
// their old order, and then come the newcomers.
type roster struct {
	active    bool
	links     []link
	newcomers []notation.Node
	order     []notation.Node // the names of a "new order" line
}

type link struct{ previous, next int }

const (
	head     = 0
	unlinked = -1
)

func (r *roster) start(members int) {
	r.active, r.newcomers, r.order = true, r.newcomers[:0], r.order[:0]
	r.links = buffers.Zeroed(r.links, members+1)
	for i := range r.links {
		r.links[i] = link{i - 1, i + 1}
	}
	r.links[head].previous, r.links[members].next = members, head
}

func (r *roster) linked(at int) bool { return r.links[at].next != unlinked }
func (r *roster) after(at int) int   { return r.links[at].next }
func (r *roster) last() int          { return r.links[head].previous }

func (r *roster) remove(at int) {
	s := r.links[at]
	r.links[s.previous].next, r.links[s.next].previous = s.next, s.previous
	r.links[at].next = unlinked
}

func (r *roster) insert(at, after int) {
	next := r.links[after].next
	r.links[at] = link{after, next}
	r.links[after].next, r.links[next].previous = at, at
}

// add links a newcomer in, and returns its link.
func (r *roster) add(member notation.Node, after int) int {
	r.newcomers, r.links = buffers.Push(r.newcomers, member), buffers.Push(r.links, link{})
	r.insert(len(r.links)-1, after)
	return len(r.links) - 1
}

func (r *roster) member(collection *notation.Node, at int) *notation.Node {
	if old := len(collection.Members); at > old {
		return &r.newcomers[at-old-1]
	}
	return &collection.Members[at-1]
}

// appendTo appends the linked members in order.
func (r *roster) appendTo(members []notation.Node, collection *notation.Node) []notation.Node {
	members = slices.Grow(members, len(r.links)-1)
	for at := r.after(head); at != head; at = r.after(at) {
		members = append(members, *r.member(collection, at))
	}
	return members
}
