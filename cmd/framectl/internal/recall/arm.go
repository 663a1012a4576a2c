package recall

import (
	"context"
	"errors"
	"fmt"

	"github.com/kernelframe/kernelframe/cmd/framectl/internal/replay"
	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
)

// Arm is one way of showing the same turns.
type Arm string

// Every other arm is held to the full one.
const full, fields, compact, checkpointed Arm = "full", "fields", "compact", "checkpointed"

// options keeps what the caller says of the state and of prices, and sets how the state is framed.
func (a Arm) options(given *pb.Options) *pb.Options {
	options := &pb.Options{
		Sections: given.Sections, Keys: given.Keys, Omit: given.Omit, Redact: given.Redact, Round: given.Round,
		Tokenizer: given.Tokenizer, CacheReadPrice: given.CacheReadPrice, CacheWritePrice: given.CacheWritePrice,
		Policy: pb.CachePolicy_CACHE_POLICY_CONVERSATION_CACHED, Encoding: pb.Encoding_ENCODING_COMPACT, RefreshAfter: new(uint32(maxK)),
	}
	switch a {
	case full:
		options.Policy = pb.CachePolicy_CACHE_POLICY_STATELESS_REDRAW
	case fields:
		options.Encoding = pb.Encoding_ENCODING_FIELDS
	case checkpointed:
		options.Policy = pb.CachePolicy_CACHE_POLICY_CHECKPOINTED
	}
	return options
}

// conversation is the frames of a stretch of turns, on a new stream.
type conversation []*pb.FrameStreamResponse

// hasVanished reports whether a turn's frame has left the history by the last turn.
func (c conversation) hasVanished(turn int) bool { return c[turn].GetTransient() && turn < len(c)-1 }

func isKeyframe(frame *pb.FrameStreamResponse) bool {
	return frame.GetKind() == pb.FrameKind_FRAME_KIND_KEYFRAME
}

func (s *survey) frame(ctx context.Context, arm Arm, part stretch) (frames conversation, err error) {
	agent, options := replay.NewAgent(s.Service, 1), arm.options(s.turns[part.first].request.GetOptions())
	defer agent.Close()
	for i, turn := range s.within(part) {
		frame, err := agent.Frame(ctx, &pb.FrameStreamRequest{State: turn.request.GetState(), Options: options})
		if err != nil {
			return nil, fmt.Errorf("framing a conversation of the quiz: turn %d: %w", part.first+i+1, err)
		} else if arm == compact && i > 0 && isKeyframe(frame) {
			return nil, errors.New("the compact arm has a keyframe inside a conversation, so k would be wrong")
		}
		frames = append(frames, frame)
	}
	return frames, nil
}
