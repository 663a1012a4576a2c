package replay

import (
	"context"
	"errors"
	"fmt"
	"io"

	"google.golang.org/grpc"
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
	workers []worker
	turn    int

	holds      string   // the digest of the last kept frame
	transcript []string // the kept frames from the last keyframe on, if there are several workers
}

type worker struct {
	stream  pb.FrameService_FrameStreamClient
	options *pb.Options // of its stream
}

// NewAgent returns an agent with an empty history.
func NewAgent(service pb.FrameServiceClient, workers int) *Agent {
	return &Agent{service: service, workers: make([]worker, workers)}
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
		return nil, err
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
			return nil, Plainly(err)
		}
	}
	if proto.Equal(request.GetOptions(), w.options) {
		request.Options = nil
	} else {
		w.options = request.GetOptions()
	}
	return Exchange(w.stream, request)
}

// Close ends the streams.
func (a *Agent) Close() {
	for _, w := range a.workers {
		if w.stream != nil {
			End(w.stream)
		}
	}
}

// Exchange sends a request, and returns its response.
func Exchange[Request, Response any](stream grpc.BidiStreamingClient[Request, Response], request *Request) (*Response, error) {
	// When the server has ended the stream, Send says only io.EOF, and Recv gives the status.
	if err := stream.Send(request); err != nil && !errors.Is(err, io.EOF) {
		return nil, Plainly(err)
	}
	response, err := stream.Recv()
	return response, Plainly(err)
}

// End waits for a stream's end, which keeps the server from logging it as cancelled.
func End[Request, Response any](stream grpc.BidiStreamingClient[Request, Response]) {
	if stream.CloseSend() == nil {
		_, _ = stream.Recv()
	}
}

// Plainly words a call's error without gRPC's prefixes.
func Plainly(err error) error {
	if s := status.Convert(err); err != nil {
		return fmt.Errorf("%s (%s)", s.Message(), s.Code())
	}
	return nil
}
