package notation

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

func isDigit(c byte) bool { return c-'0' < 10 }

func digitRun(s string) (n int) {
	for n < len(s) && isDigit(s[n]) {
		n++
	}
	return n
}

// CommonStart returns how many bytes two texts start with in common.
func CommonStart(a, b string) (same int) {
	most := min(len(a), len(b))
	for _, step := range [...]int{256, 16} {
		for same+step <= most && a[same:same+step] == b[same:same+step] {
			same += step
		}
	}
	for same < most && a[same] == b[same] {
		same++
	}
	return same
}

// CompareNames orders names by their bytes, except that a shorter run of digits comes before a longer
// one: step9 before step10.
func CompareNames(a, b string) int {
	at := 0
	for at < len(a) && at < len(b) && a[at] == b[at] {
		at++
	}
	x, y := digitRun(a[at:]), digitRun(b[at:])
	if x != y && (x > 0 && y > 0 || at > 0 && isDigit(a[at-1])) {
		return x - y
	}
	return strings.Compare(a[at:], b[at:])
}

// Order compares two members of a collection.
type Order func(a, b *Node) int

// sortText is what a member is sorted by: its name, or else its value.
func sortText(n *Node) string { return Unquote(cmp.Or(n.Name, n.Text)) }

func isWhole(s string) bool { return s == "0" || s != "" && s[0] != '0' && digitRun(s) == len(s) }

// byValue compares as 64-bit floats. It finds a tie if either member is not a number.
func byValue(a, b *Node) int {
	x, xErr := strconv.ParseFloat(sortText(a), 64)
	y, yErr := strconv.ParseFloat(sortText(b), 64)
	if xErr != nil || yErr != nil {
		return 0
	}
	return cmp.Compare(x, y)
}

// orders are the ways in which a collection can be sorted. Saved frames depend on them as they are.
var orders = []Order{
	byValue,
	func(a, b *Node) int { return CompareNames(sortText(a), sortText(b)) },
	func(a, b *Node) int { return strings.Compare(sortText(a), sortText(b)) },
}

// OrderOf returns the first order, rising or falling, that three or more members strictly keep, or nil.
func OrderOf(members []Node) Order {
	for i := 0; i < len(orders) && len(members) > 2; i++ {
		rising, order := orders[i], orders[i]
		if rising(&members[0], &members[1]) > 0 {
			order = func(a, b *Node) int { return rising(b, a) }
		}
		if order.Holds(members) {
			return order
		}
	}
	return nil
}

// OrderIsClear reports whether every reader would add members to a sorted collection where OrderOf
// does: whether it compares numbers exactly or as floats, and text with its escapes or without.
func OrderIsClear(held, added []Node) bool {
	all := func(members []Node, is func(string) bool) bool {
		return !slices.ContainsFunc(members, func(n Node) bool {
			return strings.Contains(cmp.Or(n.Name, n.Text), `\`) || !is(sortText(&n))
		})
	}
	both := func(is func(string) bool) bool { return all(held, is) && all(added, is) }
	if both(isWhole) {
		return true // they sort as names just as they do by value
	}
	for i := 1; i < len(held); i++ {
		if byValue(&held[i-1], &held[i]) == 0 {
			return !all(held, ReadsAsNumber) && both(func(string) bool { return true })
		}
	}
	return both(ReadsAsNumber) // not "inf" or "0x1p4", which a float can be parsed from too
}

// Holds reports whether each member is a named row or a scalar, and comes strictly before the next.
func (o Order) Holds(members []Node) bool {
	for i := range members {
		if member := &members[i]; member.Name == "" && member.Kind != Scalar || i > 0 && o(&members[i-1], member) >= 0 {
			return false
		}
	}
	return true
}
