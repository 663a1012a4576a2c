package encoder

import (
	"math"

	"github.com/kernelframe/kernelframe/internal/notation"
)

// Plans are compared by rough size. The unit is a byte of a name or a value; the notation's own words
// count for less than their length, as each is a single token. Where a function takes enough, it may
// stop counting once it has reached that.
const (
	stepCost = 10 // "added at end:" and the end of its line
	leadCost = 24
	sizeCost = 16 // "(now 3 rows):" and the end of its line
)

func stepsCost(steps []step, enough int) (total int) {
	if changesMembers(steps) {
		total = sizeCost
	}
	for _, s := range steps {
		if total += stepCost; total >= enough {
			break
		}
		if s.after != nil {
			total += identityCost(s.after)
		}
		if s.rewords {
			total += len(s.verb) - stepCost
		} else if s.members[0].Name == "" {
			total += wholeCost(s.members, enough)
		} else if s.verb != added {
			for i := range s.members {
				total += identityCost(&s.members[i])
			}
		}
	}
	return total
}

func identityCost(member *notation.Node) int {
	if member.Name != "" {
		return len(member.Name) + 1
	}
	return wholeCost([]notation.Node{*member}, math.MaxInt)
}

// wholeCost is the size of members in full. Like neighbours share their fields' names.
func wholeCost(members []notation.Node, enough int) (total int) {
	for i := 0; i < len(members) && total < enough; i++ {
		member := &members[i]
		total += len(member.Name) + len(member.Text) + 1
		if i > 0 && member.Kind == notation.Object && notation.SameNames(&members[i-1], member) {
			total += weigh(member, enough-total) - 1
		} else {
			total += wholeCost(member.Members, enough-total)
		}
	}
	return total
}

// weigh is the size of the values in n, without their names.
func weigh(n *notation.Node, enough int) int {
	total := len(n.Text) + 1
	for i := 0; i < len(n.Members) && total < enough; i++ {
		total += weigh(&n.Members[i], enough-total)
	}
	return total
}

// cost is the size of a change, less its own name. It is worked out once, and only where a list has to
// choose between being edited and being given whole.
func (c *change) cost() int {
	switch {
	case c.size > 0:
	case c.action != edit:
		c.size = len(c.node.Text) + 1 + wholeCost(c.node.Members, math.MaxInt)
	case c.node.IsSingle():
		for _, s := range c.steps {
			c.size += len(s.verb) + wholeCost(s.members, math.MaxInt)
		}
	default:
		c.size = stepsCost(c.steps, math.MaxInt)
		for i := range c.within {
			c.size += c.within[i].costWithin(i > 0 && len(c.within) > 2)
		}
	}
	return c.size
}

// costWithin adds what leads to a change. In a table, the header has the names.
func (c *change) costWithin(inTable bool) int {
	switch {
	case c.selector == nil:
		return len(c.node.Name) + 1 + c.cost()
	case !inTable || !c.flat:
		return len(c.selector.String()) + c.cost()
	}
	total := c.cost()
	for _, value := range c.selector.values {
		total += len(value) + 1
	}
	for i := range c.within {
		total -= len(c.within[i].node.Name) + 1
	}
	return total
}
