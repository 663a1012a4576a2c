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
	service  pb.FrameServiceClient
	avoid    string                             // the address of a replica that hung, if any
	rpc      pb.FrameService_PromptStreamClient // nil until the first request
	ctx      context.Context
	cancel   context.CancelFunc
	abandon  context.CancelFunc // ends rpc but not ctx, so that open can try again
	watchdog *time.Timer        // cancels the stream; one timer serves all of its calls
	options  *pb.Options        // for the first request
	sent     snapshot
	replica  string // the address that it reached
}

func newStream(client *Client, avoid string, options *pb.Options) *stream {
	s := &stream{service: client.service, avoid: avoid, options: options}
	s.ctx, s.cancel = context.WithCancel(client.alive)
	s.watchdog = time.AfterFunc(time.Hour, s.cancel)
	return s
}

// open tries again if it reaches the replica to avoid, since the balancer does not know that it hung.
func (s *stream) open() (err error) {
	for attempt := 1; ; attempt++ {
		var ctx context.Context
		ctx, s.abandon = context.WithCancel(s.ctx)
		if s.rpc, err = s.service.PromptStream(ctx); err != nil {
			return err
		}
		if reached, ok := peer.FromContext(s.rpc.Context()); ok {
			s.replica = reached.Addr.String()
		}
		if s.avoid == "" || s.replica != s.avoid || attempt == maxOpens {
			return nil
		}
		s.abandon()
	}
}

// ask waits for the answer to request, until ctx ends or timeout has passed.
func (s *stream) ask(ctx context.Context, timeout time.Duration, request *pb.PromptStreamRequest) (*pb.PromptStreamResponse, error) {
	if ctx.Done() != nil {
		defer context.AfterFunc(ctx, s.cancel)()
	}
	s.watchdog.Reset(timeout)
	response, err := s.roundTrip(request)
	if inTime := s.watchdog.Stop(); err != nil && !inTime {
		return nil, errSilent
	}
	return response, err
}

func (s *stream) roundTrip(request *pb.PromptStreamRequest) (response *pb.PromptStreamResponse, err error) {
	if request.Turn.Options = nil; s.rpc == nil {
		request.Turn.Options = s.options
		if err := s.open(); err != nil {
			return nil, err
		}
	}
	// Send reports a request that cannot be encoded, as with invalid UTF-8. Recv reports all else.
	if err := s.rpc.Send(request); status.Code(err) == codes.Internal {
		return nil, status.Error(codes.InvalidArgument, status.Convert(err).Message())
	}
	if response, err = s.rpc.Recv(); err != nil {
		return nil, err
	}
	if !isAnswer(request, response) {
		return nil, errMalformed
	}
	return response, nil
}

// isAnswer keeps a faulty server or proxy from passing off an empty frame.
func isAnswer(request *pb.PromptStreamRequest, response *pb.PromptStreamResponse) bool {
	action, frame := request.GetAction(), response.GetFrame()
	return action == pb.Action_ACTION_READ || action == pb.Action_ACTION_CHECK || response.GetRefusal() != nil ||
		frame.GetDigest() != "" && frame.GetText() != ""
}

// close lets the server see a normal end, if it is quick about it. A nil stream is closed already.
func (s *stream) close(ctx context.Context) {
	if s == nil {
		return
	}
	defer s.cancel()
	defer context.AfterFunc(ctx, s.cancel)()
	s.watchdog.Reset(closeTimeout)
	defer s.watchdog.Stop()
	if s.rpc != nil {
		_ = s.rpc.CloseSend()
		_, _ = s.rpc.Recv()
	}
}
