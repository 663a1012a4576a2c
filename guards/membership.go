package guards

import "github.com/kernelframe/kernelframe/kernel"

// membership applies a line that adds, removes or moves members of target, if one is next.
func (r *Reader) membership(target *kernel.Node, depth, indent int) bool {
	var apply func(*Reader, *roster, *kernel.Node, int, int)
	start := r.pos
	switch {
	case r.verb("added"):
		apply = (*Reader).added
	case r.verb("removed"):
		apply = (*Reader).removed
	case target.Kind == kernel.List && r.skip("changed "):
		apply = (*Reader).changed
	case r.verb("moved"):
		apply = (*Reader).moved
	case r.skip("new order: "):
		r.pos--
		apply = (*Reader).reordered
	case depth == 0 && r.skip("no longer reported: "):
		r.pos -= len(": ")
		apply = (*Reader).removed
	default:
		return false
	}
	if target.Kind == kernel.Scalar || target.Kind == kernel.Sections {
		r.pos = start
		r.fail("the anchor has no members to change")
		return true
	}
	roster := &r.level(depth).roster
	if !roster.active {
		roster.start(len(target.Members))
	}
	apply(r, roster, target, depth, indent)
	return true
}

// verb moves past a word, unless it is only the start of a longer name.
func (r *Reader) verb(word string) bool {
	start := r.pos
	if r.skip(word) {
		if rest := r.rest(); r.peek() == ' ' || len(rest) > 1 && rest[0] == ':' && (rest[1] == ' ' || rest[1] == '\n') {
			return true
		}
	}
	r.pos = start
	return false
}

// A place is a seat in a roster, or one of these.
const (
	anywhere = -1 - iota
	atEnd
)

// place reads where a change happens, and the colon after it.
func (r *Reader) place(roster *roster, target *kernel.Node, depth int) int {
	place := anywhere
	switch {
	case r.skip(" at start"), r.skip(" to start"):
		place = headSeat
	case r.skip(" at end"):
		place = atEnd
	case r.skip(" after "):
		member := r.identity(target)
		place = r.seatOf(roster, target, depth, &member)
	}
	r.expect(":")
	return place
}

// identity reads what tells a member from the others: its name, or in a List its whole value.
func (r *Reader) identity(target *kernel.Node) kernel.Node {
	if target.Kind == kernel.List {
		return r.value(0)
	}
	return kernel.Node{Name: r.name()}
}

// identities reads the members that a line names, which last until r.pending next grows.
func (r *Reader) identities(target *kernel.Node, indent int) []kernel.Node {
	start := len(r.pending)
	for r.skip(" ") {
		r.push(r.identity(target))
	}
	r.expect("\n")
	if target.Kind == kernel.List {
		r.unnamedLines(indent + 1)
	}
	return r.borrow(start)
}

// seatOf finds a member that target had before this delta, has only once, and still has.
func (r *Reader) seatOf(roster *roster, target *kernel.Node, depth int, member *kernel.Node) int {
	var position int
	if target.Kind == kernel.List {
		index := r.index(target, depth)
		if position = index.Find(member); position >= 0 && index.Repeated(position) {
			r.fail("the member named stands more than once")
		}
	} else {
		position = r.position(target, member.Name, depth)
	}
	if position < 0 || !roster.seated(position+1) {
		r.fail("the delta names a member that the reader does not hold")
	}
	if r.err != nil {
		return headSeat
	}
	return position + 1
}

func (r *Reader) added(roster *roster, target *kernel.Node, depth, indent int) {
	place := r.place(roster, target, depth)
	if place < 0 {
		place = roster.last()
	}
	var members []kernel.Node
	if start := len(r.pending); target.Kind == kernel.List {
		members = r.identities(target, indent)
	} else {
		r.body(indent)
		members = r.borrow(start)
	}
	for _, member := range members {
		place = roster.add(member, place)
	}
}

func (r *Reader) removed(roster *roster, target *kernel.Node, depth, indent int) {
	place := r.place(roster, target, depth)
	members := r.identities(target, indent)
	for i := 0; i < len(members) && r.err == nil; i++ {
		member, seat := &members[i], 0
		switch place {
		case anywhere:
			seat = r.seatOf(roster, target, depth, member)
		case atEnd:
			member, seat = &members[len(members)-1-i], roster.last()
		default:
			seat = roster.after(place)
		}
		if seat == headSeat || place != anywhere && !kernel.Equal(roster.member(target, seat), member) {
			r.fail("the member removed is not at that place")
			return
		}
		roster.remove(seat)
	}
}

func (r *Reader) changed(roster *roster, list *kernel.Node, depth, _ int) {
	old := r.value(0)
	seat := r.seatOf(roster, list, depth, &old)
	r.expect(" to ")
	member := r.value(0)
	if r.expect("\n"); r.err == nil {
		roster.add(member, seat)
		roster.remove(seat)
	}
}

func (r *Reader) moved(roster *roster, target *kernel.Node, depth, indent int) {
	place := r.place(roster, target, depth)
	members := r.identities(target, indent)
	for i := range members {
		seat := r.seatOf(roster, target, depth, &members[i])
		if place < 0 || seat == place || seat == headSeat {
			r.fail("a move needs another member to follow, or the start")
			return
		}
		roster.remove(seat)
		roster.insert(seat, place)
		place = seat
	}
}

func (r *Reader) reordered(roster *roster, target *kernel.Node, _, indent int) {
	if target.Kind != kernel.Rows {
		r.fail("only named rows can be given a new order")
	}
	roster.order = append(roster.order[:0], r.identities(target, indent)...)
}

// settle gives target the members that its roster has ended with.
func (r *Reader) settle(target *kernel.Node, depth int) {
	roster := &r.level(depth).roster
	target.Members = roster.members(target)
	switch {
	case len(target.Members) == 0 && depth > 0:
		r.fail("an emptied collection must be set to none")
	case target.Kind == kernel.Object:
		target.Members = r.sorted(target.Members)
	case target.Kind == kernel.Rows && len(roster.newcomers) > 0 && r.index(target, depth).HasRepeats:
		r.fail("a name stands twice")
	case len(roster.order) > 0:
		r.reorder(target, roster.order, depth)
	}
}

func (r *Reader) reorder(target *kernel.Node, order []kernel.Node, depth int) {
	members, placed := make([]kernel.Node, 0, len(order)), make([]bool, len(target.Members))
	for i := range order {
		if at := r.position(target, order[i].Name, depth); at >= 0 && !placed[at] {
			members, placed[at] = append(members, target.Members[at]), true
		}
	}
	if len(members) != len(order) || len(members) != len(target.Members) {
		r.fail("a new order must name every row once")
	}
	target.Members = members
}
