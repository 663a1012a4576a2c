package client

import (
	"errors"
	"fmt"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// The kinds of failure, for errors.Is. Where the server gave a status, status.Code finds it too.
var (
	// ErrUnavailable means that no replica gave a frame before the deadline. A later call may succeed.
	ErrUnavailable = errors.New("kernelframe: no frame before the deadline")
	// ErrRefused means that the request or the credentials are at fault, so that trying again is no use.
	ErrRefused = errors.New("kernelframe: request refused")
	// ErrState means that the state cannot be serialised.
	ErrState = errors.New("kernelframe: cannot serialise")
	// ErrMessages means that the messages are not a slice, or that Append cannot put a frame at their end.
	ErrMessages = errors.New("kernelframe: unusable messages")
	// ErrNotHeld is Check's answer to messages that do not hold the current kernel.
	ErrNotHeld = errors.New("kernelframe: the messages do not hold the current kernel")
	// ErrClosed means that the client is closed.
	ErrClosed = errors.New("kernelframe: the client is closed")
)

func because(kind, cause error) error { return fmt.Errorf("%w: %w", kind, cause) }

// worthRetrying reports whether a new stream might succeed where one ended with err.
func worthRetrying(err error) bool {
	ending := status.Convert(err)
	for _, detail := range ending.Details() {
		if info, ok := detail.(*errdetails.ErrorInfo); ok && info.GetDomain() == "kernelframe" {
			return info.GetMetadata()["retry"] == "elsewhere"
		}
	}
	switch ending.Code() {
	case codes.Unavailable, codes.Internal, codes.Unknown, codes.Canceled, codes.Aborted, codes.DeadlineExceeded:
		return true // a proxy reports a lost replica as any of these
	}
	return false
}
