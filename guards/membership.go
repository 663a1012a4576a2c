package guards

import (
	"strings"

	"github.com/kernelframe/kernelframe/internal/notation"
)

// membership applies a line that adds, removes or moves members of target, if one is next.
func (r *Reader) membership(target *notation.Node, depth, indent int) bool {
	var apply func(*Reader, *roster, *notation.Node, int, int)
	switch {
	case r.verb("added"):
		apply = (*Reader).added
	case r.verb("removed"), depth == 0 && r.skipBefore("no longer reported", ": "):
		apply = (*Reader).removed
	case target.Kind == notation.List && r.skip("changed "):
		apply = (*Reader).changed
	case r.verb("moved"):
		apply = (*Reader).moved
	case r.skipBefore("new order", ": "):
		apply = (*Reader).reordered
	default:
		return false
	}
	if target.Kind == notation.Scalar || target.Kind == notation.Sections {
		r.fail("the anchor has no members to change")
		return true
	}
	roster := &r.level(depth).roster
	if !roster.active {
		r.spendOn(target.Members)
		roster.start(len(target.Members))
	}
	apply(r, roster, target, depth, indent)
	return true
}

// verb moves past a word, unless it is only the start of a longer name.
func (r *Reader) verb(word string) bool {
	return r.skipBefore(word, " ") || r.skipBefore(word, ": ") || r.skipBefore(word, ":\n")
}

// A place is a link in a roster, or one of these.
const (
	anywhere = -1 - iota
	atEnd
	inOrder
)

// place reads where a change happens.
func (r *Reader) place(roster *roster, target *notation.Node, depth int) int {
	switch {
	case r.skip(" at start"), r.skip(" start"), r.Format1 && r.skip(" to start"):
		return head
	case r.skip(" at end"), r.skip(" end"):
		return atEnd
	case r.skip(" in sorted order"):
		return inOrder
	case r.skip(" after "):
		return r.oneMember(roster, target, depth, asNow)
	}
	return anywhere
}

// oneMember reads words that tell one member from the others, and returns its link.
func (r *Reader) oneMember(roster *roster, target *notation.Node, depth int, when moment) int {
	if target.Kind == notation.List && !r.Format1 && (r.atAnEnd() || r.skipBefore("row ", "where ")) {
		return r.link(roster, r.pickRow(target, depth, when))
	}
	member := r.identity(target)
	return r.linkOf(roster, target, depth, &member)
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
	for r.expect(":"); r.skip(" "); {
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
	return r.link(roster, position)
}

func (r *Reader) link(roster *roster, position int) int {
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
	var members []notation.Node
	if start := len(r.pending); target.Kind == notation.List {
		members = r.identities(target, indent)
	} else {
		r.expect(":")
		r.body(indent, notation.NameColumn(target))
		members = r.borrow(start)
	}
	if place == inOrder {
		r.merge(roster, target, members)
		return
	}
	if place < 0 {
		place = roster.last()
	}
	for _, member := range members {
		place = roster.add(member, place)
	}
}

// merge adds members, which are sorted, where the order of a sorted collection puts them.
func (r *Reader) merge(roster *roster, target *notation.Node, members []notation.Node) {
	r.spend(0, 4*len(target.Members))
	order := notation.OrderOf(target.Members)
	if order == nil || len(roster.newcomers) > 0 {
		r.fail("the members were not in sorted order")
		return
	}
	if r.judges() && !notation.OrderIsClear(target.Members, members) {
		r.doubt("readers could differ on the sorted order")
	}
	place := head
	for i := range members {
		for roster.after(place) != head && order(roster.member(target, roster.after(place)), &members[i]) < 0 {
			place = roster.after(place)
		}
		place = roster.add(members[i], place)
	}
}

func (r *Reader) removed(roster *roster, target *notation.Node, depth, indent int) {
	if rest := r.rest(); strings.HasPrefix(rest, " row ") || strings.HasPrefix(rest, " first ") || strings.HasPrefix(rest, " last ") {
		for more := r.skip(" "); more; more = r.skip(", ") {
			if link := r.oneMember(roster, target, depth, asBefore); link != head {
				roster.remove(link)
			}
		}
		r.expect("\n")
		return
	}
	place := r.place(roster, target, depth)
	if place == inOrder {
		r.fail("a removal has no order")
	}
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
	var links []int
	var place int
	if r.Format1 {
		place = r.place(roster, target, depth)
		for _, member := range r.identities(target, indent) {
			links = append(links, r.linkOf(roster, target, depth, &member))
		}
	} else {
		for more := r.skip(" "); more; more = r.skip(", ") {
			links = append(links, r.oneMember(roster, target, depth, asNow))
		}
		r.expect(" to")
		place = r.place(roster, target, depth)
		r.expect("\n")
	}
	for _, link := range links {
		if place < 0 && place != atEnd || link == place || r.err != nil {
			r.fail("a move needs another member to follow, or an end")
			return
		}
		if roster.remove(link); place == atEnd {
			place = roster.last()
		}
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
	r.judgeEdits(target, depth)
	if start := len(r.pending); target.Kind == notation.Object {
		r.pending = roster.appendTo(r.pending, target)
		target.Members, r.pending = r.sorted(r.pending[start:]), r.pending[:start]
		return
	}
	switch target.Members = roster.appendTo(nil, target); {
	case len(target.Members) == 0:
		r.fail("an emptied collection must be set to an empty one")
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
