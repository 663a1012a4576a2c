package guards

import (
	"github.com/kernelframe/kernelframe/internal/notation"
)

// membership applies a line that adds, removes or moves members of target, if one is next.
func (r *Reader) membership(target *notation.Node, depth, indent int) bool {
	var apply func(*Reader, *roster, *notation.Node, int, int)
	start := r.pos
	switch {
	case r.verb("added"):
		apply = (*Reader).added
	case r.verb("removed"):
		apply = (*Reader).removed
	case target.Kind == notation.List && r.skip("changed "):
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
	if target.Kind == notation.Scalar || target.Kind == notation.Sections {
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

// A place is a link in a roster, or one of these.
const (
	anywhere = -1 - iota
	atEnd
)

// place reads where a change happens, and the colon after it.
func (r *Reader) place(roster *roster, target *notation.Node, depth int) int {
	place := anywhere
	switch {
	case r.skip(" at start"), r.skip(" to start"):
		place = head
	case r.skip(" at end"):
		place = atEnd
	case r.skip(" after "):
		member := r.identity(target)
		place = r.linkOf(roster, target, depth, &member)
	}
	r.expect(":")
	return place
}

// identity reads what tells a member from the others: its name, or in a List its whole value.
func (r *Reader) identity(target *notation.Node) notation.Node {
	if target.Kind == notation.List {
		return r.value(0)
	}
	return notation.Node{Name: r.name()}
}

// identities reads the members that a line names, which last until r.pending next grows.
func (r *Reader) identities(target *notation.Node, indent int) []notation.Node {
	start := len(r.pending)
	for r.skip(" ") {
		r.push(r.identity(target))
	}
	r.expect("\n")
	if target.Kind == notation.List {
		r.unnamedLines(indent + 1)
	}
	return r.borrow(start)
}

// linkOf finds a member that target had before this delta, has only once, and still has.
func (r *Reader) linkOf(roster *roster, target *notation.Node, depth int, member *notation.Node) int {
	var position int
	if target.Kind == notation.List {
		index := r.index(target, depth)
		if position = index.Find(member); position >= 0 && index.Repeated(position) {
			r.fail("the member named stands more than once")
		}
	} else {
		position = r.position(target, member.Name, depth)
	}
	if position < 0 || !roster.linked(position+1) {
		r.fail("the delta names a member that the reader does not hold")
	}
	if r.err != nil {
		return head
	}
	return position + 1
}

func (r *Reader) added(roster *roster, target *notation.Node, depth, indent int) {
	place := r.place(roster, target, depth)
	if place < 0 {
		place = roster.last()
	}
	var members []notation.Node
	if start := len(r.pending); target.Kind == notation.List {
		members = r.identities(target, indent)
	} else {
		r.body(indent)
		members = r.borrow(start)
	}
	for _, member := range members {
		place = roster.add(member, place)
	}
}

func (r *Reader) removed(roster *roster, target *notation.Node, depth, indent int) {
	place := r.place(roster, target, depth)
	members := r.identities(target, indent)
	for i := 0; i < len(members) && r.err == nil; i++ {
		member, link := &members[i], 0
		switch place {
		case anywhere:
			link = r.linkOf(roster, target, depth, member)
		case atEnd:
			member, link = &members[len(members)-1-i], roster.last()
		default:
			link = roster.after(place)
		}
		if link == head || place != anywhere && !notation.Equal(roster.member(target, link), member) {
			r.fail("the member removed is not at that place")
			return
		}
		roster.remove(link)
	}
}

func (r *Reader) changed(roster *roster, list *notation.Node, depth, _ int) {
	old := r.value(0)
	link := r.linkOf(roster, list, depth, &old)
	r.expect(" to ")
	member := r.value(0)
	if r.expect("\n"); r.err == nil {
		roster.add(member, link)
		roster.remove(link)
	}
}

func (r *Reader) moved(roster *roster, target *notation.Node, depth, indent int) {
	place := r.place(roster, target, depth)
	members := r.identities(target, indent)
	for i := range members {
		link := r.linkOf(roster, target, depth, &members[i])
		if place < 0 || link == place || link == head {
			r.fail("a move needs another member to follow, or the start")
			return
		}
		roster.remove(link)
		roster.insert(link, place)
		place = link
	}
}

func (r *Reader) reordered(roster *roster, target *notation.Node, _, indent int) {
	if target.Kind != notation.Rows {
		r.fail("only named rows can be given a new order")
	}
	roster.order = append(roster.order[:0], r.identities(target, indent)...)
}

// settle gives target the members that its roster has ended with.
func (r *Reader) settle(target *notation.Node, depth int) {
	roster := &r.level(depth).roster
	target.Members = roster.members(target)
	switch {
	case len(target.Members) == 0 && depth > 0:
		r.fail("an emptied collection must be set to none")
	case target.Kind == notation.Object:
		target.Members = r.sorted(target.Members)
	case target.Kind == notation.Rows && len(roster.newcomers) > 0 && r.index(target, depth).HasRepeats:
		r.fail("a name stands twice")
	case len(roster.order) > 0:
		r.reorder(target, roster.order, depth)
	}
}

func (r *Reader) reorder(target *notation.Node, order []notation.Node, depth int) {
	members, placed := make([]notation.Node, 0, len(order)), make([]bool, len(target.Members))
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
