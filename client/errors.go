package client

import (
	"errors"
	"fmt"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/kernelframe/kernelframe/client/internal/history"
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

// NoSafePlaceError means that the provider would refuse the frame here, or the model lose reasoning by it.
// It is also ErrMessages.
type NoSafePlaceError struct {
	Reason      string // "server_tool", "system_frame", "tool_result" or "reasoning"
	takesSystem bool
	noModel     bool
}

var hazards = map[history.Hazard]string{
	history.ServerTool:  "a server tool call is pending, and the provider refuses user text until it has its result",
	history.SystemFrame: "the messages end in a system message with a frame, which a user message may not follow",
	history.ToolResult:  "this model refuses user text after a tool result",
	history.Reasoning:   "a user message inside this tool loop would erase the model's reasoning",
}

func (e *NoSafePlaceError) Error() string {
	cures := "pass client.AllowStale() to go on with whatever older state the messages hold, or put the news in a tool result"
	if e.takesSystem {
		cures += "; or pass client.AllowSystem(), if the state holds no untrusted text"
	}
	if e.Reason == string(history.Reasoning) {
		cures += `; or have the request keep reasoning, as preserve_thinking does or, from gpt-5.4 on, reasoning.context "all_turns"`
		if e.noModel {
			cures += "; or pass client.Model, since only some models lose it"
		}
	}
	return "kernelframe: no safe place for the frame: " + hazards[history.Hazard(e.Reason)] + ". To go on, " + cures
}

func (e *NoSafePlaceError) Unwrap() error { return ErrMessages }

func because(kind, cause error) error { return fmt.Errorf("%w: %w", kind, cause) }

// worthRetrying reports whether a new stream might succeed where one ended with err.
func worthRetrying(err error) bool {
	if info := errorInfo(err); info != nil {
		return info.GetMetadata()["retry"] == "elsewhere"
	}
	switch status.Code(err) {
	case codes.Unavailable, codes.Internal, codes.Unknown, codes.Canceled, codes.Aborted, codes.DeadlineExceeded:
		return true // a proxy reports a lost replica as any of these
	}
	return false
}

// mayBeTooLarge reports whether a smaller request might succeed where one was refused with err.
func mayBeTooLarge(err error) bool {
	return status.Code(err) == codes.ResourceExhausted && (!worthRetrying(err) || errorInfo(err).GetReason() == "MEMORY")
}

// errorInfo returns the server's account of a refusal, or nil if err came from elsewhere.
func errorInfo(err error) *errdetails.ErrorInfo {
	for _, detail := range status.Convert(err).Details() {
		if info, ok := detail.(*errdetails.ErrorInfo); ok && info.GetDomain() == "kernelframe" {
			return info
		}
	}
	return nil
}
