package client

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"time"

	"go.opentelemetry.io/otel/trace"
	"google.golang.org/protobuf/proto"

	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
)

const (
	firstBackoff   = 10 * time.Millisecond
	maxBackoff     = 500 * time.Millisecond
	minAttemptTime = 2 * time.Second
	framingBytes   = 5
	partBytes      = 2 << 20 // leaves room under the server's default limit for a request
)

// link is a stream that replaces itself when it fails. It serves one call at a time, whose context has a deadline.
type link struct {
	client  *Client
	options *pb.Options
	stream  *stream // nil while none is open
	silent  string  // the replica that last let a request go unanswered
}

// exchange gets the answer to request, on new streams if need be. With a refusal it returns the response too.
func (l *link) exchange(ctx context.Context, request *pb.PromptStreamRequest, list reflect.Value) (response *pb.PromptStreamResponse, err error) {
	request.Turn.Traceparent = traceparent(ctx)
	if account := &l.client.account; account.load(ctx, request) {
		defer func() { account.settle(request, response, err) }()
	}
	var last error
	for backoff := firstBackoff; ; backoff = min(2*backoff, maxBackoff) {
		if err := l.client.interruption(ctx, last); err != nil {
			return nil, err
		}
		switch response, err := l.attempt(ctx, request, list); {
		case err == nil:
			l.client.warnings.report(response)
			return response, refusalError(response.GetRefusal())
		case errors.Is(err, ErrMessages):
			return nil, err
		case !worthRetrying(err):
			return nil, because(ErrRefused, err)
		case last == nil: // the first retry is at once: most follow a drain or an idle close
			last = err
			continue
		case ctx.Err() == nil: // an earlier error says more than the deadline's own
			last = err
		}
		select {
		case <-time.After(backoff/2 + rand.N(backoff/2)):
		case <-ctx.Done():
		}
	}
}

// attempt gives a replica half of the time left, so that another can have the rest if it hangs.
func (l *link) attempt(ctx context.Context, request *pb.PromptStreamRequest, list reflect.Value) (response *pb.PromptStreamResponse, err error) {
	deadline, _ := ctx.Deadline()
	ctx, cancel := context.WithTimeout(ctx, max(time.Until(deadline)/2, minAttemptTime))
	defer cancel()
	if l.stream == nil {
		l.stream, err = openStream(ctx, l.client.service, l.silent, l.options)
	}
	if err == nil {
		if response, err = l.sendInParts(ctx, request, list); err == nil || errors.Is(err, ErrMessages) {
			return response, err
		}
		if ctx.Err() != nil {
			l.silent = l.stream.replica
		}
		l.detach().cancel() // with the stream goes any answer that is still on its way
	}
	if ctx.Err() != nil {
		return nil, errSilent
	}
	return nil, err
}

// sendInParts sends ahead the messages that would make the request too large.
func (l *link) sendInParts(ctx context.Context, request *pb.PromptStreamRequest, list reflect.Value) (*pb.PromptStreamResponse, error) {
	unchanged, rest, err := l.stream.sent.update(list)
	if err != nil {
		return nil, err
	}
	request.Messages = nil
	for room := partBytes - proto.Size(request); fitting(rest, room) < len(rest); {
		count := max(fitting(rest, partBytes), 1)
		part := newRead()
		part.Unchanged, part.Messages = uint32(unchanged), rest[:count]
		if response, err := l.send(ctx, part); err != nil || response.GetRefusal() != nil {
			return response, err
		}
		unchanged, rest = unchanged+count, rest[count:]
	}
	request.Unchanged, request.Messages = uint32(unchanged), rest
	return l.send(ctx, request)
}

// fitting returns how many of the messages fit in so many bytes.
func fitting(messages []string, room int) int {
	for i, message := range messages {
		if room -= len(message) + framingBytes; room < 0 {
			return i
		}
	}
	return len(messages)
}

func (l *link) send(ctx context.Context, request *pb.PromptStreamRequest) (*pb.PromptStreamResponse, error) {
	response, err := l.stream.ask(ctx, request)
	if legend := response.GetLegend(); legend != "" {
		l.silent = ""
		l.client.legend.Store(&legend)
	}
	return response, err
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
func (c *Client) interruption(ctx context.Context, last error) error {
	switch {
	case c.closed.Load():
		return ErrClosed
	case ctx.Err() == nil:
		return nil
	case errors.Is(ctx.Err(), context.Canceled):
		return fmt.Errorf("kernelframe: %w", ctx.Err())
	case last == nil:
		return because(ErrUnavailable, ctx.Err())
	}
	return fmt.Errorf("%w: %w (%w)", ErrUnavailable, last, ctx.Err())
}
