package notation

import (
	"slices"
	"strings"
)

// Version is the format that is written. Frames in format 1 are only ever read.
const Version = 3

// Format1Keyframe writes the complete kernel block that a digest in format 1 was taken of.
func (w *Writer) Format1Keyframe(root *Node) {
	if len(root.Members) == 0 {
		w.Text(KeyframeLead + None + "\n")
		return
	}
	w.format1 = true
	w.Keyframe(new(inFormat1Order(*root)))
	w.format1 = false
}

// Format1Order is how format 1 sorted names.
func Format1Order(a, b Node) int { return strings.Compare(a.Name, b.Name) }

func inFormat1Order(n Node) Node {
	n.Members = slices.Clone(n.Members)
	for i := range n.Members {
		n.Members[i] = inFormat1Order(n.Members[i])
	}
	if n.Kind == Object {
		slices.SortFunc(n.Members, Format1Order)
	}
	return n
}
