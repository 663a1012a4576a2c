// Package notation is the written form of a kernel: its tree of names and values, how each is spelled,
// and its one complete rendering. docs/format.md specifies it.
package notation

import (
	"slices"
	"strings"
)

// Kind is the shape of a Node.
type Kind uint8

const (
	// Scalar is a single value. An empty list or object is one too.
	Scalar Kind = iota
	// Object has named members, sorted by name. Only a named row with just its id has none.
	Object
	// Rows is an array whose rows are named by one of their fields. Its order is data.
	Rows
	// List is an array whose members have no names.
	List
	// Lines is a string of several lines. Each member's Text is one of them, with nothing escaped.
	Lines
	// Sections is a root whose members stand in a declared order that is not the sorted one.
	Sections
)

// Node is a value in a kernel. Names and scalars are held as they are written in a frame, quotes
// included, so that comparing and rendering them never has to escape anything again.
type Node struct {
	// Name is the last part of the node's anchor. It is empty for the root and for a List's members.
	Name string
	// Text is a Scalar's value, the field that names the members of Rows, how Lines end, or a
	// root's remarks.
	Text    string
	Members []Node
	Kind    Kind
	// Edition is for package guards to note which frame last copied Members.
	Edition uint16
	hash    uint32 // or 0 if it is not known
}

// Equal reports whether two nodes hold the same value, whatever their own names.
func Equal(a, b *Node) bool {
	if a.Kind != b.Kind || a.Text != b.Text || len(a.Members) != len(b.Members) {
		return false
	}
	for i := range a.Members {
		x, y := &a.Members[i], &b.Members[i]
		if x.Name != y.Name || x.Kind != y.Kind || x.Text != y.Text || len(x.Members)+len(y.Members) > 0 && !Equal(x, y) {
			return false
		}
	}
	return true
}

// SameNames reports whether two nodes have the same member names in the same order.
func SameNames(a, b *Node) bool {
	if len(a.Members) != len(b.Members) {
		return false
	}
	for i := range a.Members {
		if a.Members[i].Name != b.Members[i].Name {
			return false
		}
	}
	return true
}

// Position returns where the named member stands, or -1. It scans unless n is an Object, so use an
// Index for many look-ups in Rows.
func (n *Node) Position(name string) int {
	if n.Kind == List || n.Kind == Lines {
		return -1
	}
	low, high := 0, len(n.Members)
	for n.Kind == Object && high-low > 8 {
		if middle := (low + high) / 2; CompareNames(n.Members[middle].Name, name) <= 0 {
			low = middle
		} else {
			high = middle
		}
	}
	for i := low; i < high; i++ {
		if n.Members[i].Name == name {
			return i
		}
	}
	return -1
}

// Member returns the named member, or nil.
func (n *Node) Member(name string) *Node {
	if i := n.Position(name); i >= 0 {
		return &n.Members[i]
	}
	return nil
}

// HoldsRows reports whether n is a collection of rows, which a frame shows with its size.
func (n *Node) HoldsRows() bool {
	for i := 0; n.Kind != Rows && i < len(n.Members); i++ {
		if n.Members[i].Kind != Object {
			return false
		}
	}
	return len(n.Members) > 0
}

// IsCell reports whether n is written as one value: a scalar, or a list that is not made of rows.
func (n *Node) IsCell() bool {
	return n.Kind == Scalar || n.Kind == List && !n.HoldsRows()
}

// IsGrid reports whether n is an object of like rows. It gets a table of its own, instead of being
// spread over the columns of its parent's.
func (n *Node) IsGrid() bool {
	return n.Kind == Object && len(n.Members) > 1 && n.HoldsRows() && SameNames(&n.Members[0], &n.Members[1])
}

// IsCollection reports whether a reader sees n's members as rows. Inside a row, an object of unlike
// objects, such as metadata and status, is only a group of that row's columns.
func (n *Node) IsCollection(inRow bool) bool {
	return n.IsGrid() || n.HoldsRows() && (n.Kind != Object || !inRow)
}

// NewRoot returns the root that has these sections, in this order.
func NewRoot(sections []Node) Node {
	if slices.IsSortedFunc(sections, func(a, b Node) int { return CompareNames(a.Name, b.Name) }) {
		return Node{Kind: Object, Members: sections}
	}
	return Node{Kind: Sections, Members: sections}
}

// MaxDepth is the deepest that any kernel nests. Readers of frames can rely on it.
const MaxDepth = 512

// Count returns the number of nodes beneath n.
func Count(n *Node) int {
	count := len(n.Members)
	for i := range n.Members {
		if len(n.Members[i].Members) > 0 {
			count += Count(&n.Members[i])
		}
	}
	return count
}

// Clone returns a copy of n that shares no memory with it, not even its text.
func Clone(n *Node) Node {
	copied := Node{Name: strings.Clone(n.Name), Text: strings.Clone(n.Text), Kind: n.Kind, Members: slices.Clone(n.Members)}
	for i := range n.Members {
		copied.Members[i] = Clone(&n.Members[i])
	}
	return copied
}
