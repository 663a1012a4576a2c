package replay

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"google.golang.org/grpc"

	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
)

// PatternWatch is a service that notes which patterns have matched nothing on any of its streams, and
// which have stopped matching. One stream cannot tell, as it may see only some of the wakes.
type PatternWatch struct {
	pb.FrameServiceClient
	lock    sync.Mutex
	matched map[string]bool // by a pattern as a response spells it
	lapsed  map[string]bool // it matched on a stream, and later did not
}

// WatchPatterns wraps a service.
func WatchPatterns(service pb.FrameServiceClient) *PatternWatch {
	return &PatternWatch{FrameServiceClient: service, matched: map[string]bool{}, lapsed: map[string]bool{}}
}

// FrameStream opens a stream that is watched.
func (w *PatternWatch) FrameStream(ctx context.Context, options ...grpc.CallOption) (pb.FrameService_FrameStreamClient, error) {
	stream, err := w.FrameServiceClient.FrameStream(ctx, options...)
	return &watchedStream[pb.FrameStreamRequest, pb.FrameStreamResponse]{BidiStreamingClient: stream, watch: w}, err
}

// PromptStream opens a stream that is watched.
func (w *PatternWatch) PromptStream(ctx context.Context, options ...grpc.CallOption) (pb.FrameService_PromptStreamClient, error) {
	stream, err := w.FrameServiceClient.PromptStream(ctx, options...)
	return &watchedStream[pb.PromptStreamRequest, pb.PromptStreamResponse]{BidiStreamingClient: stream, watch: w}, err
}

// Warnings names each pattern that has matched nothing, and each that hid something and then stopped.
func (w *PatternWatch) Warnings() (warnings []string) {
	for _, spelled := range slices.Sorted(maps.Keys(w.matched)) {
		if option, pattern, _ := strings.Cut(spelled, ": "); !w.matched[spelled] {
			warnings = append(warnings, "the "+option+" pattern "+pattern+" matched nothing in the trace, so it had no effect")
		} else if w.lapsed[spelled] && (option == "omit" || option == "redact") {
			warnings = append(warnings, "the "+option+" pattern "+pattern+" stopped matching in the trace: check that what it hid has not moved")
		}
	}
	return warnings
}

type watchedStream[Request, Response any] struct {
	grpc.BidiStreamingClient[Request, Response]
	watch   *PatternWatch
	matched map[string]bool // for each pattern in force, whether it has matched on this stream
}

func (s *watchedStream[Request, _]) Send(request *Request) error {
	turn, _ := any(request).(*pb.FrameStreamRequest)
	if prepare, ok := any(request).(*pb.PromptStreamRequest); ok {
		turn = prepare.GetTurn()
	}
	if options := turn.GetOptions(); options != nil {
		s.matched = map[string]bool{}
		for option, patterns := range map[string][]string{
			"omit": options.GetOmit(), "redact": options.GetRedact(),
			"round": slices.Collect(maps.Keys(options.GetRound())), "keys": slices.Collect(maps.Keys(options.GetKeys())),
		} {
			for _, pattern := range patterns {
				s.matched[option+": "+pattern] = false
			}
		}
	}
	return s.BidiStreamingClient.Send(request)
}

func (s *watchedStream[_, Response]) Recv() (*Response, error) {
	response, err := s.BidiStreamingClient.Recv()
	frame, _ := any(response).(*pb.FrameStreamResponse)
	if prepared, ok := any(response).(*pb.PromptStreamResponse); ok {
		frame = prepared.GetFrame()
	}
	if frame == nil {
		return response, err
	}
	s.watch.lock.Lock()
	defer s.watch.lock.Unlock()
	for pattern, before := range s.matched {
		now := !slices.Contains(frame.GetUnmatched(), pattern)
		if s.matched[pattern], s.watch.matched[pattern] = before || now, s.watch.matched[pattern] || now; before && !now {
			s.watch.lapsed[pattern] = true
		}
	}
	return response, nil
}
