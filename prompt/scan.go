package prompt

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"slices"

	"github.com/kernelframe/kernelframe"
	"github.com/kernelframe/kernelframe/guards"
	"github.com/kernelframe/kernelframe/internal/notation"
	"github.com/kernelframe/kernelframe/kernel"
)

// Miss is why the frames in some messages cannot be built on. It is empty if they can.
type Miss string

// The misses.
const (
	NoKeyframe   Miss = "no_keyframe"   // the first turn, or a history that was summarised or trimmed
	FrameMissing Miss = "frame_missing" // a frame that the conversation issued is not there
	ForeignFrame Miss = "foreign_frame" // other text looks like a frame
)

// transcript is the frames that a model reads, from the last keyframe on.
type transcript struct {
	blocks      []string // oldest first
	holding     []int    // the messages that have them
	miss        Miss     // why there are none
	showing     string   // the block of a clear_at message that has not been cleared yet
	deltaTokens int
	// The replies since the newest frame, and since the keyframe.
	sinceKept, sinceKeyframe int
}

// scan reads from the newest message back. It gives no frames if the model might see fewer, or take other text for one.
func scan(messages []*message) (t transcript) {
	isFollowed, isCleared, inReply := false, false, false
	for i, m := range slices.Backward(messages) {
		if m.clears {
			if m.isOnlyFrame() && !isCleared && t.showing == "" {
				t.showing = m.marks[0].block
			} else if !isFollowed && len(m.marks) > 0 {
				return transcript{miss: ForeignFrame}
			}
			continue
		}
		isFollowed, isCleared = isFollowed || m.role == user || m.role == assistant, isCleared || m.role == user
		if m.role == assistant && !inReply {
			t.sinceKeyframe++
		}
		inReply = m.role == assistant
		for _, found := range m.marks {
			if found.miss != "" || found.block == "" {
				return transcript{miss: cmp.Or(found.miss, NoKeyframe), showing: t.showing}
			}
			if len(t.blocks) == 0 {
				t.sinceKept = t.sinceKeyframe
			}
			if t.blocks, t.holding = append(t.blocks, found.block), append(t.holding, i); found.isKeyframe {
				slices.Reverse(t.blocks)
				slices.Reverse(t.holding)
				t.holding = slices.Compact(t.holding)
				return t
			}
			t.deltaTokens += found.tokens
		}
	}
	return transcript{miss: NoKeyframe, showing: t.showing}
}

// unseen is the last turn, if it went on from frames that only the provider has.
type unseen struct {
	digest string
	marks  uint64 // the hash of what its own messages had
}

func hashOfMarks(messages []*message) (hash uint64) {
	for _, m := range messages {
		for _, found := range m.marks {
			hash = hash*31 + found.text + 1
		}
	}
	return hash
}

// Check returns why the messages that were last given to Read do not show the model the state that has this
// digest. It is empty if they do.
func (c *Conversation) Check(ctx context.Context, digest string) (Miss, error) {
	if c.unseen.digest != "" && c.unseen == (unseen{digest, hashOfMarks(c.messages)}) {
		return "", nil
	}
	t := scan(c.messages)
	if guards.IsKeyframe(t.showing) {
		t.blocks = nil
	} else if t.miss != "" {
		return t.miss, nil
	}
	if t.showing != "" {
		t.blocks = append(t.blocks, t.showing)
	}
	var reader guards.Reader
	var held guards.Copy
	limits := kernelframe.DefaultLimits()
	if reader.Compose(ctx, &held, t.blocks, cmp.Or(c.Limits.Depth, limits.Depth), cmp.Or(c.Limits.Cells, limits.Cells)); held.Kernel() == nil {
		return ForeignFrame, ctx.Err()
	}
	complete := notation.Writer{Limit: cmp.Or(c.Limits.RenderedBytes, limits.RenderedBytes)}
	if complete.Keyframe(held.Kernel()); complete.Overflowed() {
		return ForeignFrame, &kernel.LimitError{Limit: kernel.LimitRendered, Max: complete.Limit, Place: "messages"}
	}
	if sum := sha256.Sum256(complete.Buf); hex.EncodeToString(sum[:]) != digest {
		return FrameMissing, nil
	}
	return "", nil
}

// TranscriptBytes bounds the frames that a call may have to compose, from the messages that were last given to Read.
func (c *Conversation) TranscriptBytes() (bytes int) {
	for _, m := range c.messages {
		for _, found := range m.marks {
			bytes += len(found.block)
		}
	}
	return bytes
}
