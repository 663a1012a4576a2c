package guards

import (
	"context"
	"strings"

	"github.com/kernelframe/kernelframe/internal/notation"
)

// A transcript is frames that anyone may have written, so reading it has a budget.
const (
	// stepsPerByte leaves room for some thirty deltas that each touch every collection.
	stepsPerByte = 64
	mostSteps    = 16 << 20 // about half a second
	// bytesPerStep is how much of a long name or value counts as one step.
	bytesPerStep = 16
)

// budget is what is left for reading a transcript. A frame that we drafted ourselves has none.
type budget struct{ nodes, steps int }

// spend fails the frame once the budget is gone.
func (r *Reader) spend(nodes, steps int) {
	if b := r.budget; b != nil {
		if b.nodes, b.steps = b.nodes-nodes, b.steps-steps; b.nodes < 0 || b.steps < 0 {
			r.fail("the frames take too much work to read")
		}
	}
}

// MostNodes is how many nodes Compose may make from so many bytes of frames.
func MostNodes(bytes, mostCells int) int { return min(bytes, 2*mostCells) }

// BlockOf returns the kernel block of a frame as it stands in a message, where its last newline may
// have been stripped. It is empty if the frame's lead line is not its only one.
func BlockOf(text string) string {
	if !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	if checkLead(text) != nil {
		return ""
	}
	return Block(text)
}

// Compose reads a keyframe's block and its deltas' into held. It leaves held empty unless they
// compose, within its budget, to a kernel that a state within these limits could give.
func (r *Reader) Compose(ctx context.Context, held *Copy, blocks []string, mostDepth, mostCells int) {
	bytes := 0
	for _, block := range blocks {
		bytes += len(block)
	}
	// Nothing shares these nodes yet, so all the frames can be one edition.
	*held, r.budget = Copy{edition: 1}, &budget{MostNodes(bytes, mostCells), min(stepsPerByte*bytes, mostSteps)}
	defer func() { r.budget = nil }()
	for _, block := range blocks {
		if ctx.Err() != nil || r.readInEdition(held, block) != nil {
			*held = Copy{}
			return
		}
	}
	if !isSound(&held.root, mostDepth, &mostCells) {
		*held = Copy{}
	}
}

// isSound reports whether a container's members are spelled and shaped as a builder makes them.
func isSound(n *notation.Node, depth int, cells *int) bool {
	if *cells -= len(n.Members); *cells < 0 || depth == 0 && n.Kind != notation.Lines {
		return false
	}
	for i := 0; i < len(n.Members) && n.Kind != notation.Lines; i++ {
		switch member := &n.Members[i]; {
		case member.Name != "" && notation.Name(notation.Unquote(member.Name)) != member.Name:
			return false
		case n.Kind == notation.Rows && (member.Kind != notation.Object || notation.ParseField(n.Text).In(member) != nil):
			return false
		case member.Kind == notation.Scalar:
		case len(member.Members) == 0 && n.Kind != notation.Rows, !isSound(member, depth-1, cells):
			return false
		}
	}
	return true
}

// spendOn charges for reading each member once.
func (r *Reader) spendOn(members []notation.Node) {
	for i := 0; r.budget != nil && i < len(members); i++ {
		r.spend(0, 1+(len(members[i].Name)+len(members[i].Text))/bytesPerStep)
	}
}
