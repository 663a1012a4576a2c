package replay

import (
	"context"

	"google.golang.org/protobuf/proto"

	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/guards"
)

// largestRequest is the most that a server takes by default. A transcript must not push a request over it.
const largestRequest = 4 << 20

// Agent is a caller whose workers take turns on one history, each with its own FrameStream.
type Agent struct {
	workers []worker
	turn    int

	holds      string   // the digest of the last kept frame
	transcript []string // the kept frames from the last keyframe on, if there are several workers
}

type worker struct {
	Stream[pb.FrameStreamRequest, pb.FrameStreamResponse]
	options *pb.Options // of its stream
}

// NewAgent returns an agent with an empty history.
func NewAgent(service pb.FrameServiceClient, workers int) *Agent {
	a := &Agent{workers: make([]worker, workers)}
	for i := range a.workers {
		a.workers[i].Open = service.FrameStream
	}
	return a
}

// Compact empties the history.
func (a *Agent) Compact() { a.holds, a.transcript = "", nil }

// Frame gives a turn to the next worker, and keeps its frame unless that is transient. Unless the turn
// itself says what the model holds, the request says what the history has.
func (a *Agent) Frame(ctx context.Context, turn *pb.FrameStreamRequest) (*pb.FrameStreamResponse, error) {
	w, request := &a.workers[a.turn%len(a.workers)], proto.CloneOf(turn)
	a.turn++
	switch {
	case request.Holds != nil || request.Transcript != nil:
	case len(a.workers) == 1:
		request.Holds = proto.String(a.holds)
	default:
		if request.Transcript = (&pb.Transcript{Frames: a.transcript}); proto.Size(request) > largestRequest {
			request.Transcript.Frames = nil
		}
	}
	if proto.Equal(request.GetOptions(), w.options) {
		request.Options = nil
	}
	w.options = turn.GetOptions()
	frame, err := w.Exchange(ctx, request)
	if err != nil || frame.GetTransient() {
		return frame, err
	}
	if frame.GetKind() == pb.FrameKind_FRAME_KIND_KEYFRAME {
		a.transcript = nil
	}
	if a.holds = frame.GetDigest(); len(a.workers) > 1 {
		a.transcript = append(a.transcript, guards.Block(frame.GetText()))
	}
	return frame, nil
}

// Close ends the streams.
func (a *Agent) Close() {
	for _, w := range a.workers {
		w.Close()
	}
}
