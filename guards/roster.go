package guards

import "github.com/kernelframe/kernelframe/kernel"

// roster is the order of a collection while a delta changes its members: a ring of seats, so that
// each change takes constant time. Seat 0 is the head, the members from before the delta follow in
// their old order, and then come the newcomers.
type roster struct {
	active    bool
	seats     []seat
	taken     int // seats, the head aside
	newcomers []kernel.Node
	order     []kernel.Node // the names of a "new order" line
}

type seat struct{ previous, next int }

const (
	headSeat = 0
	vacant   = -1
)

func (r *roster) start(members int) {
	r.active, r.taken, r.newcomers, r.order = true, members, r.newcomers[:0], r.order[:0]
	r.seats = kernel.Zeroed(r.seats, members+1)
	for i := range r.seats {
		r.seats[i] = seat{i - 1, i + 1}
	}
	r.seats[headSeat].previous, r.seats[members].next = members, headSeat
}

func (r *roster) seated(at int) bool { return r.seats[at].next != vacant }
func (r *roster) after(at int) int   { return r.seats[at].next }
func (r *roster) last() int          { return r.seats[headSeat].previous }

func (r *roster) remove(at int) {
	s := r.seats[at]
	r.seats[s.previous].next, r.seats[s.next].previous = s.next, s.previous
	r.seats[at].next = vacant
	r.taken--
}

func (r *roster) insert(at, after int) {
	next := r.seats[after].next
	r.seats[at] = seat{after, next}
	r.seats[after].next, r.seats[next].previous = at, at
	r.taken++
}

// add seats a newcomer, and returns its seat.
func (r *roster) add(member kernel.Node, after int) int {
	r.newcomers, r.seats = kernel.Push(r.newcomers, member), kernel.Push(r.seats, seat{})
	r.insert(len(r.seats)-1, after)
	return len(r.seats) - 1
}

func (r *roster) member(collection *kernel.Node, at int) *kernel.Node {
	if old := len(collection.Members); at > old {
		return &r.newcomers[at-old-1]
	}
	return &collection.Members[at-1]
}

// members returns the seated members in order, in memory of their own.
func (r *roster) members(collection *kernel.Node) []kernel.Node {
	members := make([]kernel.Node, 0, r.taken)
	for at := r.after(headSeat); at != headSeat; at = r.after(at) {
		members = append(members, *r.member(collection, at))
	}
	return members
}
