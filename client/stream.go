package client

import (
	"context"
	"errors"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"

	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
)

const (
	closeTimeout = time.Second
	maxOpens     = 8 // tries at a stream to a replica other than the one to avoid
)

var (
	errSilent    = errors.New("the server did not answer")
	errMalformed = errors.New("the server's answer is not the frame that was asked for")
)

// stream is one gRPC stream, used in lock step. After any error it must be cancelled, never reused.
type stream struct {
	rpc     pb.FrameService_PromptStreamClient
	cancel  context.CancelFunc
	replica string      // the address that it reached
	options *pb.Options // for the first request
	sent    snapshot
}

// openStream tries again if it reaches the replica to avoid, since the balancer does not know that it hung.
// The stream outlasts ctx.
func openStream(ctx context.Context, service pb.FrameServiceClient, avoid string, options *pb.Options) (*stream, error) {
	for attempt := 1; ; attempt++ {
		lasting, cancel := context.WithCancel(context.Background())
		stop := context.AfterFunc(ctx, cancel)
		rpc, err := service.PromptStream(lasting) //nolint:contextcheck // it serves later calls too
		if stop(); err != nil {
			cancel()
			return nil, err
		}
		s := &stream{rpc: rpc, cancel: cancel, options: options}
		if reached, ok := peer.FromContext(rpc.Context()); ok {
			s.replica = reached.Addr.String()
		}
		if avoid == "" || s.replica != avoid || attempt == maxOpens {
			return s, nil
		}
		cancel()
	}
}

// ask waits for the answer to request, until ctx ends.
func (s *stream) ask(ctx context.Context, request *pb.PromptStreamRequest) (*pb.PromptStreamResponse, error) {
	defer context.AfterFunc(ctx, s.cancel)()
	request.Turn.Options, s.options = s.options, nil
	// Send reports a request that cannot be encoded, as with invalid UTF-8. Recv reports all else.
	if err := s.rpc.Send(request); status.Code(err) == codes.Internal {
		return nil, status.Error(codes.InvalidArgument, status.Convert(err).Message())
	}
	response, err := s.rpc.Recv()
	// A faulty server or proxy must not pass off an empty frame.
	if frame := response.GetFrame(); err == nil && request.Turn.State != nil && response.Refusal == nil && (frame.GetDigest() == "" || frame.GetText() == "") {
		return nil, errMalformed
	}
	return response, err
}

// close lets the server see a normal end, if it is quick about it. A nil stream is closed already.
func (s *stream) close(ctx context.Context) {
	if s == nil {
		return
	}
	defer s.cancel()
	defer context.AfterFunc(ctx, s.cancel)()
	defer time.AfterFunc(closeTimeout, s.cancel).Stop()
	_ = s.rpc.CloseSend()
	_, _ = s.rpc.Recv()
}
