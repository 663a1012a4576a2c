package client

import (
	"errors"
	"fmt"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
)

// The kinds of failure, for errors.Is. Where the server gave a status, status.Code finds it too.
var (
	// ErrUnavailable means that no replica gave a frame before the deadline. A later call may succeed.
	ErrUnavailable = errors.New("kernelframe: no frame before the deadline")
	// ErrRefused means that the request or the credentials are at fault, so that trying again is no use.
	ErrRefused = errors.New("kernelframe: request refused")
	// ErrState means that the state cannot be serialised.
	ErrState = errors.New("kernelframe: cannot serialise")
	// ErrMessages means that the messages are not a slice, or that Append or Prepare cannot put a frame in them.
	ErrMessages = errors.New("kernelframe: unusable messages")
	// ErrNotHeld is Check's answer to messages that do not hold the current kernel.
	ErrNotHeld = errors.New("kernelframe: the messages do not hold the current kernel")
	// ErrClosed means that the client is closed.
	ErrClosed = errors.New("kernelframe: the client is closed")
)

// NoSafePlaceError means that the provider would refuse a frame here. It is also ErrMessages.
type NoSafePlaceError struct {
	Reason  string // "server_tool", "system_frame" or "tool_result"
	message string
}

func (e *NoSafePlaceError) Error() string { return "kernelframe: " + e.message }

func (e *NoSafePlaceError) Unwrap() error { return ErrMessages }

func refusalError(refusal *pb.Refusal) error {
	switch {
	case refusal == nil:
		return nil
	case refusal.GetReason() != "":
		return &NoSafePlaceError{refusal.GetReason(), refusal.GetMessage()}
	}
	return because(ErrMessages, errors.New(refusal.GetMessage()))
}

func because(kind, cause error) error { return fmt.Errorf("%w: %w", kind, cause) }

// worthRetrying reports whether a new stream might succeed where one ended with err.
func worthRetrying(err error) bool {
	for _, detail := range status.Convert(err).Details() {
		if info, ok := detail.(*errdetails.ErrorInfo); ok && info.GetDomain() == "kernelframe" {
			return info.GetMetadata()["retry"] == "elsewhere"
		}
	}
	switch status.Code(err) {
	case codes.Unavailable, codes.Internal, codes.Unknown, codes.Canceled, codes.Aborted, codes.DeadlineExceeded:
		return true // a proxy reports a lost replica as any of these
	}
	return false
}
