package service

import (
	"github.com/kernelframe/kernelframe/encoder"
	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/kernel"
	"github.com/kernelframe/kernelframe/tokens"
)

// session is all that the server knows of one stream. It dies with the stream.
type session struct {
	conversation encoder.Conversation
	options      *options
	seq          uint64
	kept         footprint
	grow         func(bytes int) error // asks for more working memory
}

func newSession(grow func(bytes int) error) *session {
	return &session{options: defaultOptions, grow: grow}
}

// next answers one request. It also returns the guards' refusals of drafts, if there were any.
func (s *session) next(ws *workspace, request *pb.FrameStreamRequest, limits Limits) (*pb.FrameStreamResponse, []error, error) {
	wake, err := s.readWake(&ws.builder, request, limits)
	if err != nil {
		return nil, nil, err
	}
	landsAt, err := landingTime(request.GetClock())
	if err != nil {
		return nil, nil, err
	}
	counter, err := s.options.counter()
	if err != nil {
		return nil, nil, err
	}
	frame, err := s.encode(ws, wake)
	if err != nil {
		return nil, frame.Trips, err
	}
	s.seq++
	response := &pb.FrameStreamResponse{
		Seq:     s.seq,
		Kind:    kindOf(frame.Reason),
		Reason:  pb.KeyframeReason(frame.Reason),
		Detail:  frame.Detail,
		Text:    frame.Text,
		Digest:  frame.Digest,
		Tokens:  countTokens(counter, &frame),
		LandsAt: landsAt,
	}
	if s.seq == 1 {
		response.Legend = encoder.Legend
	}
	return response, frame.Trips, nil
}

func (s *session) readWake(builder *kernel.Builder, request *pb.FrameStreamRequest, limits Limits) (encoder.Wake, error) {
	wake := encoder.Wake{Holds: request.Holds, MaxBytes: limits.RenderedBytes}
	if given := request.GetOptions(); given != nil {
		next, err := s.options.replacedBy(given)
		if err != nil {
			return wake, err
		}
		wake.OptionsChanged, s.options = next != s.options, next
	}
	wake.Stateless = s.options.policy == pb.CachePolicy_CACHE_POLICY_STATELESS_REDRAW
	wake.RefreshAfter = s.options.refreshAfter

	var err error
	if wake.Panes, err = readPanes(request.GetPanes()); err != nil {
		return wake, err
	}
	switch state := request.GetState().(type) {
	case *pb.FrameStreamRequest_Kernel:
		wake.Encoding = s.options.encodingOr(encoder.Fields)
		wake.Kernel, err = buildTyped(builder, state.Kernel, limits.kernel())
		return wake, within("kernel", err)
	case *pb.FrameStreamRequest_StateJson:
		wake.Encoding = s.options.encodingOr(encoder.Compact)
		wake.Kernel, err = builder.FromJSON(state.StateJson, s.options.shape, limits.kernel())
		return wake, within("state_json", err)
	}
	return wake, invalid("state", "the request has no state: set kernel or state_json")
}

func kindOf(reason encoder.Reason) pb.FrameKind {
	if reason == encoder.NoReason {
		return pb.FrameKind_FRAME_KIND_DELTA
	}
	return pb.FrameKind_FRAME_KIND_KEYFRAME
}

func countTokens(counter *tokens.Counter, frame *encoder.Frame) *pb.TokenCounts {
	counts := &pb.TokenCounts{}
	count := func(text []byte) uint32 {
		n, approximate := counter.Count(text)
		counts.Approximate = counts.Approximate || approximate
		return uint32(n)
	}
	counts.KernelFull = count(frame.Complete)
	if counts.KernelSent = counts.KernelFull; frame.Reason == encoder.NoReason {
		counts.KernelSent = count(frame.Block)
	}
	if counts.Text = counts.KernelSent; len(frame.Bytes) > len(frame.Block) {
		counts.Text = count(frame.Bytes)
	}
	return counts
}
