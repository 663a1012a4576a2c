package replay

import (
	"context"
	"errors"
	"fmt"
	"io"

	"google.golang.org/grpc"
	"google.golang.org/grpc/status"
)

// Stream is a call that opens with its first request.
type Stream[Request, Response any] struct {
	Open func(context.Context, ...grpc.CallOption) (grpc.BidiStreamingClient[Request, Response], error)
	call grpc.BidiStreamingClient[Request, Response]
}

// Exchange sends a request, and returns its response. An error is worded without gRPC's prefixes.
func (s *Stream[Request, Response]) Exchange(ctx context.Context, request *Request) (response *Response, err error) {
	if s.call == nil {
		s.call, err = s.Open(ctx)
	}
	if err == nil {
		err = s.call.Send(request)
	}
	if err == nil || errors.Is(err, io.EOF) { // when the server has ended the stream, only Recv gives the status
		response, err = s.call.Recv()
	}
	if failure := status.Convert(err); err != nil {
		return nil, fmt.Errorf("%s (%s)", failure.Message(), failure.Code())
	}
	return response, nil
}

// Close waits for the stream's end, which keeps the server from logging it as cancelled.
func (s *Stream[_, _]) Close() {
	if s.call != nil && s.call.CloseSend() == nil {
		_, _ = s.call.Recv()
	}
}
