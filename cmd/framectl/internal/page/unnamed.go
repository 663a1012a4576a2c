package page

import (
	"github.com/kernelframe/kernelframe/internal/notation"
)

// pointerWords is about how many tokens it takes to point at a line or a row by what it holds.
const pointerWords = 5

// others returns the positions of the members of a list or a text that the other lacks.
func others(list, other *notation.Node) (positions []int) {
	var index notation.Index
	index.Reset(other.Members)
	for i := range list.Members {
		if index.Find(&list.Members[i]) < 0 {
			positions = append(positions, i)
		}
	}
	return positions
}

func (c *costs) weighList(held, now *notation.Node, anchor string) {
	if len(held.Members) == 0 {
		c.weights[anchor] += c.sizeOfCells(now, false)
		return
	}
	c.weights[anchor] += editWords
	for _, i := range others(now, held) {
		c.weights[anchor] += editWords/2 + c.sizeOfCells(&now.Members[i], true)
	}
	for _, i := range others(held, now) {
		c.weights[anchor] += editWords/2 + c.sizeOfCells(&held.Members[i], true)
	}
}

// weighLines charges for the new lines, and for finding each place. Lines that left are not sent.
func (c *costs) weighLines(held, now *notation.Node, anchor string) {
	added := others(now, held)
	for _, i := range added {
		c.weights[anchor] += c.sizeOfCells(&now.Members[i], false)
	}
	c.weights[anchor] += (editWords + pointerWords) * max(1, runs(added), runs(others(held, now)))
}

func runs(positions []int) (count int) {
	for i, at := range positions {
		if i == 0 || at != positions[i-1]+1 {
			count++
		}
	}
	return count
}

// weighUnnamedRows takes a new row for a changed one if a row that left has a value that only they share.
func (c *costs) weighUnnamedRows(held, now *notation.Node, anchor string) {
	const several = -1
	gone, rowWith := map[int]bool{}, map[cell]int{}
	for _, i := range others(held, now) {
		gone[i] = true
	}
	for i := range held.Members {
		for _, value := range cells(nil, &held.Members[i]) {
			if row, seen := rowWith[value]; seen && row != i {
				rowWith[value] = several
			} else {
				rowWith[value] = i
			}
		}
	}
	for _, i := range others(now, held) {
		shared, best := map[int]int{}, several
		for _, value := range cells(nil, &now.Members[i]) {
			if row, seen := rowWith[value]; seen && gone[row] {
				if shared[row]++; shared[row] > shared[best] {
					best = row
				}
			}
		}
		before := &notation.Node{}
		if best != several {
			before = &held.Members[best]
			c.weights[anchor] += pointerWords
			delete(gone, best)
		}
		c.weigh(before, &now.Members[i], anchor)
	}
	if len(held.Members) > 0 {
		c.weights[anchor] += editWords + pointerWords*len(gone)
	}
}

type cell struct{ name, text string }

// cells appends the scalars of a row, and of the objects in it.
func cells(dst []cell, n *notation.Node) []cell {
	if n.Kind == notation.Scalar {
		return append(dst, cell{n.Name, n.Text})
	}
	for i := 0; n.Kind == notation.Object && i < len(n.Members); i++ {
		dst = cells(dst, &n.Members[i])
	}
	return dst
}
