package encoder

import (
	"github.com/kernelframe/kernelframe/internal/notation"
)

// Plans are compared by rough size. The unit is a byte of a name or a value; the notation's own words
// count for less than their length, as each is a single token.
const (
	stepCost = 10 // "added at end:" and the end of its line
	sizeCost = 16 // "(now 3 rows):" and the end of its line
)

// cost stops counting once it has reached enough.
func cost(steps []step, enough int) (total int) {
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
		if s.members[0].Name == "" {
			total += wholeCost(s.members)
		} else if s.verb != added { // every plan for named rows adds the same ones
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
	names, values := weigh(member)
	return names + values
}

// wholeCost is the size of unnamed members, of which like neighbours share their fields' names.
func wholeCost(members []notation.Node) (total int) {
	for i := range members {
		names, values := weigh(&members[i])
		if total += values; i == 0 || !notation.SameNames(&members[i-1], &members[i]) {
			total += names
		}
	}
	return total
}

func weigh(n *notation.Node) (names, values int) {
	values = len(n.Text) + 1
	for i := range n.Members {
		innerNames, innerValues := weigh(&n.Members[i])
		names, values = names+len(n.Members[i].Name)+innerNames, values+innerValues
	}
	return names, values
}
