package client

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"time"

	"go.opentelemetry.io/otel/trace"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
)

const (
	firstBackoff   = 10 * time.Millisecond
	maxBackoff     = 500 * time.Millisecond
	minAttemptTime = 2 * time.Second

	// partBytes leaves room under the server's default limit for a request.
	partBytes = 2 << 20
)

// link is a stream that replaces itself when it fails. It serves one call at a time.
type link struct {
	client *Client
	stream *stream // nil while none is open
	silent string  // the replica that last let a request go unanswered
}

// exchange gets the answer to request, on new streams if need be. With a refusal it returns the response too.
func (l *link) exchange(ctx context.Context, deadline time.Time, request *pb.PromptStreamRequest, list reflect.Value) (*pb.PromptStreamResponse, error) {
	if request.Turn == nil {
		request.Turn = &pb.FrameStreamRequest{}
	}
	request.Turn.Traceparent, request.Observations = traceparent(ctx), l.client.account.take()
	response, err := l.retry(ctx, deadline, request, list)
	if err != nil {
		if status.Code(err) != codes.ResourceExhausted { // or they could make every later request too large
			l.client.account.enqueue(request.Observations...)
		}
		return nil, err
	}
	l.client.account.add(response.GetSavings())
	l.client.warnings.report(response)
	return response, refusalError(response.GetRefusal())
}

func (l *link) retry(ctx context.Context, deadline time.Time, request *pb.PromptStreamRequest, list reflect.Value) (*pb.PromptStreamResponse, error) {
	var last error
	options := request.Turn.Options
	for backoff := time.Duration(0); ; backoff = min(max(2*backoff, firstBackoff), maxBackoff) {
		left := time.Until(deadline)
		if err := l.client.interruption(ctx, left, last); err != nil {
			return nil, err
		}
		if l.stream == nil {
			l.stream = newStream(l.client, l.silent, options)
		}
		unchanged, rest, err := l.stream.sent.update(list)
		if err != nil {
			return nil, err
		}
		response, err := l.sendInParts(ctx, deadline, request, unchanged, rest)
		switch {
		case err == nil:
			return response, nil
		case !worthRetrying(err):
			return nil, because(ErrRefused, err)
		case last == nil || ctx.Err() == nil && time.Now().Before(deadline):
			last = err // but an earlier error says more than the deadline's own
		}
		if backoff > 0 { // the first retry is at once: most follow a drain or an idle close
			l.client.pause(ctx, min(backoff/2+rand.N(backoff/2), time.Until(deadline)))
		}
	}
}

// sendInParts sends ahead the messages that would make the request too large.
func (l *link) sendInParts(ctx context.Context, deadline time.Time, request *pb.PromptStreamRequest, unchanged int, rest []string) (*pb.PromptStreamResponse, error) {
	request.Messages = nil
	for room := partBytes - proto.Size(request); fitting(rest, room) < len(rest); {
		count := max(fitting(rest, partBytes), 1)
		part := &pb.PromptStreamRequest{Action: pb.Action_ACTION_READ, Turn: &pb.FrameStreamRequest{}, Unchanged: uint32(unchanged), Messages: rest[:count]}
		if response, err := l.send(ctx, deadline, part); err != nil || response.GetRefusal() != nil {
			return response, err
		}
		unchanged, rest = unchanged+count, rest[count:]
	}
	request.Unchanged, request.Messages = uint32(unchanged), rest
	return l.send(ctx, deadline, request)
}

// fitting returns how many of the messages fit in so many bytes.
func fitting(messages []string, room int) int {
	const framing = 5
	for i, message := range messages {
		if room -= len(message) + framing; room < 0 {
			return i
		}
	}
	return len(messages)
}

func (l *link) send(ctx context.Context, deadline time.Time, request *pb.PromptStreamRequest) (*pb.PromptStreamResponse, error) {
	// A replica that hangs gets half of the time, so that another can have the rest.
	left := time.Until(deadline)
	response, err := l.stream.ask(ctx, min(left, max(left/2, minAttemptTime)), request)
	if err != nil {
		if errors.Is(err, errSilent) {
			l.silent = l.stream.replica
		}
		l.detach().cancel() // with the stream goes any answer that is still on its way
		if ctx.Err() != nil {
			return nil, errSilent
		}
		return nil, err
	}
	if legend := response.GetLegend(); legend != "" {
		l.silent = ""
		l.client.legend.Store(&legend)
	}
	return response, nil
}

// traceparent returns the current OpenTelemetry span in the W3C's form, or "" if there is none.
func traceparent(ctx context.Context) string {
	span := trace.SpanContextFromContext(ctx)
	if !span.IsValid() {
		return ""
	}
	return "00-" + span.TraceID().String() + "-" + span.SpanID().String() + "-" + (span.TraceFlags() & trace.FlagsSampled).String()
}

// detach hands over the open stream, if there is one, for closing.
func (l *link) detach() *stream {
	open := l.stream
	l.stream = nil
	return open
}

// interruption returns why a call has to end now, if it has to. last is its latest failure.
func (c *Client) interruption(ctx context.Context, left time.Duration, last error) error {
	switch {
	case c.alive.Err() != nil:
		return ErrClosed
	case errors.Is(ctx.Err(), context.Canceled):
		return fmt.Errorf("kernelframe: %w", ctx.Err())
	case left > 0 && ctx.Err() == nil:
		return nil
	case last == nil:
		return because(ErrUnavailable, context.DeadlineExceeded)
	}
	return fmt.Errorf("%w: %w (%w)", ErrUnavailable, last, context.DeadlineExceeded)
}

func (c *Client) pause(ctx context.Context, length time.Duration) {
	select {
	case <-time.After(length):
	case <-ctx.Done():
	case <-c.alive.Done():
	}
}
