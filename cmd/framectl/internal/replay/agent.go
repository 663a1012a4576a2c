package replay

import (
	"context"
	"errors"
	"fmt"
	"io"

	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/guards"
)

// largestRequest is the most that a server takes by default. A transcript must not push a request over it.
const largestRequest = 4 << 20

// Agent is a caller whose workers take turns on one history, each with its own stream.
type Agent struct {
	service pb.FrameServiceClient
	adjust  func(*pb.Options)
	workers []worker
	turn    int

	holds      string   // the digest of the last kept frame
	transcript []string // the kept frames from the last keyframe on, if there are several workers
}

type worker struct {
	stream  pb.FrameService_FrameStreamClient
	options *pb.Options // of its stream
}

// NewAgent returns an agent with an empty history. adjust, if not nil, has the last word on its options.
func NewAgent(service pb.FrameServiceClient, workers int, adjust func(*pb.Options)) *Agent {
	return &Agent{service: service, adjust: adjust, workers: make([]worker, workers)}
}

// Compact empties the history.
func (a *Agent) Compact() { a.holds, a.transcript = "", nil }

// Frame gives a wake to the next worker, and keeps its frame unless that is transient. Unless the wake
// itself says what the model holds, the request says what the history has.
func (a *Agent) Frame(ctx context.Context, wake *pb.FrameStreamRequest) (*pb.FrameStreamResponse, error) {
	w := &a.workers[a.turn]
	a.turn = (a.turn + 1) % len(a.workers)
	response, err := w.exchange(ctx, a.service, a.request(wake))
	if err != nil {
		s := status.Convert(err)
		return nil, fmt.Errorf("%s (%s)", s.Message(), s.Code())
	}
	if response.GetTransient() {
		return response, nil
	}
	if response.GetKind() == pb.FrameKind_FRAME_KIND_KEYFRAME {
		a.transcript = nil
	}
	if a.holds = response.GetDigest(); len(a.workers) > 1 {
		a.transcript = append(a.transcript, guards.Block(response.GetText()))
	}
	return response, nil
}

func (a *Agent) request(wake *pb.FrameStreamRequest) *pb.FrameStreamRequest {
	request := proto.CloneOf(wake)
	if a.adjust != nil {
		if request.Options == nil {
			request.Options = &pb.Options{}
		}
		a.adjust(request.Options)
	}
	switch {
	case request.Holds != nil || request.Transcript != nil:
	case len(a.workers) == 1:
		request.Holds = proto.String(a.holds)
	default:
		if request.Transcript = (&pb.Transcript{Frames: a.transcript}); proto.Size(request) > largestRequest {
			request.Transcript.Frames = nil
		}
	}
	return request
}

func (w *worker) exchange(ctx context.Context, service pb.FrameServiceClient, request *pb.FrameStreamRequest) (_ *pb.FrameStreamResponse, err error) {
	if w.stream == nil {
		if w.stream, err = service.FrameStream(ctx); err != nil {
			return nil, err
		}
	}
	if proto.Equal(request.GetOptions(), w.options) {
		request.Options = nil
	} else {
		w.options = request.GetOptions()
	}
	// When the server has ended the stream, Send says only io.EOF, and Recv gives the status.
	if err := w.stream.Send(request); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	return w.stream.Recv()
}

// Close ends the streams. Waiting for each end keeps the server from logging it as cancelled.
func (a *Agent) Close() {
	for _, w := range a.workers {
		if w.stream != nil && w.stream.CloseSend() == nil {
			_, _ = w.stream.Recv()
		}
	}
}
