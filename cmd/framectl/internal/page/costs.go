package page

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/internal/notation"
	"github.com/kernelframe/kernelframe/internal/tokens"
)

// leadLines stands for the tokens that no anchor causes. It cannot be an anchor, as it has a space.
const leadLines = "(lead lines)"

// editWords is about how many tokens it takes to say that members came, went or moved, and where.
const editWords = 6

// anchorCost is an estimate of the tokens sent for an anchor, in which * is any row.
type anchorCost struct {
	Anchor                string
	InDeltas, InKeyframes float64
}

// Total returns the tokens in all frames.
func (c *anchorCost) Total() float64 { return c.InDeltas + c.InKeyframes }

// costs shares each frame's exact count out among the anchors that it carries, by their size. No exact
// split exists, since anchors share headers and lines.
type costs struct {
	byAnchor map[string]*anchorCost
	kept     notation.Node // what the next delta is taken from

	counter tokens.Counter
	weights map[string]int // in this frame
}

func (c *costs) add(response *pb.FrameStreamResponse, now *notation.Node) (err error) {
	if c.byAnchor == nil {
		if c.counter.Vocabulary, err = tokens.CL100K(); err != nil {
			return err
		}
		c.byAnchor, c.weights = map[string]*anchorCost{}, map[string]int{}
	}
	keyframe, lead := response.GetKind() == pb.FrameKind_FRAME_KIND_KEYFRAME, notation.DeltaLead
	held := &c.kept
	if keyframe {
		held, lead = &notation.Node{}, notation.KeyframeLead
	}
	clear(c.weights)
	c.weighMembers(held, now, "")
	if !response.GetTransient() {
		c.kept = clone(now)
	}

	total, left := 0, int(response.GetTokens().GetKernelSent())
	for _, weight := range c.weights {
		total += weight
	}
	if total > 0 {
		body := max(0, left-c.size(lead))
		for anchor, weight := range c.weights {
			c.charge(anchor, keyframe, float64(body)*float64(weight)/float64(total))
		}
		left -= body
	}
	c.charge(leadLines, keyframe, float64(left))
	return nil
}

func (c *costs) charge(anchor string, keyframe bool, amount float64) {
	if c.byAnchor[anchor] == nil {
		c.byAnchor[anchor] = &anchorCost{Anchor: anchor}
	}
	if keyframe {
		c.byAnchor[anchor].InKeyframes += amount
	} else {
		c.byAnchor[anchor].InDeltas += amount
	}
}

func (c *costs) size(text string) int {
	count, _ := c.counter.Count(context.Background(), []byte(text))
	return count
}

// weighMembers weighs how a container with named members differs from held. A row's name counts
// towards its collection's rows, and its fields' names not at all, as they stand in a header.
func (c *costs) weighMembers(held, now *notation.Node, anchor string) {
	var index notation.Index
	index.Reset(held.Members)
	kept, previous := make([]bool, len(held.Members)), -1
	inRow := strings.Contains(anchor+".", ".*.")
	rows := anchor != "" && now.IsCollection(inRow)
	within := func(name string) string {
		if rows {
			name = "*"
		}
		return strings.TrimPrefix(anchor+"."+name, ".")
	}
	for i := range now.Members {
		member, before := &now.Members[i], &notation.Node{}
		at := index.Find(member)
		if at >= 0 {
			before, kept[at] = &held.Members[at], true
		}
		changed, moved := !notation.Equal(before, member), at >= 0 && at < previous
		if at >= 0 {
			previous = at
		}
		if moved || at < 0 && len(held.Members) > 0 {
			c.weights[within(member.Name)] += editWords
		}
		if moved || changed && (rows || !inRow) {
			c.weights[within(member.Name)] += c.size(member.Name)
		}
		if changed {
			c.weigh(before, member, within(member.Name))
		}
	}
	for i, stays := range kept {
		if !stays {
			c.weights[within(held.Members[i].Name)] += editWords + c.size(held.Members[i].Name)
		}
	}
}

func (c *costs) weigh(held, now *notation.Node, anchor string) {
	if held.Kind != now.Kind {
		held = &notation.Node{}
	}
	switch now.Kind {
	case notation.Scalar:
		c.weights[anchor] += c.sizeOfCells(now, false)
	case notation.Lines:
		c.weighLines(held, now, anchor)
	case notation.List:
		if now.HoldsRows() {
			c.weighUnnamedRows(held, now, anchor+".*")
		} else {
			c.weighList(held, now, anchor)
		}
	default:
		c.weighMembers(held, now, anchor)
	}
}

func (c *costs) sizeOfCells(node *notation.Node, withNames bool) (size int) {
	if withNames {
		size = c.size(node.Name)
	}
	if node.Kind == notation.Scalar { // or a line of text
		return size + 1 + c.size(node.Text) // and a separator
	}
	for i := range node.Members {
		size += c.sizeOfCells(&node.Members[i], withNames)
	}
	return size
}

func clone(node *notation.Node) notation.Node {
	copied := notation.Node{Name: strings.Clone(node.Name), Text: strings.Clone(node.Text), Kind: node.Kind}
	copied.Members = make([]notation.Node, len(node.Members))
	for i := range node.Members {
		copied.Members[i] = clone(&node.Members[i])
	}
	return copied
}

// ranked returns the anchors, dearest first.
func (c *costs) ranked() []*anchorCost {
	return slices.SortedFunc(maps.Values(c.byAnchor), func(a, b *anchorCost) int {
		return cmp.Or(cmp.Compare(b.Total(), a.Total()), cmp.Compare(a.Anchor, b.Anchor))
	})
}
