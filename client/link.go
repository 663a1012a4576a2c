package client

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
)

const (
	firstBackoff   = 10 * time.Millisecond
	maxBackoff     = 500 * time.Millisecond
	minAttemptTime = 2 * time.Second

	firstFormatWithCuts = 2
)

var errOldServer = errors.New("the server is too old to know omit and redact, and would show what they hide: upgrade it")

// link is a stream that replaces itself when it fails. It serves one call at a time.
type link struct {
	client *Client
	stream *stream // nil while none is open
	silent string  // the replica that last let a request go unanswered
}

// exchange gets the answer to request, on new streams if need be. Each new stream is sent options.
func (l *link) exchange(ctx context.Context, deadline time.Time, request *pb.FrameStreamRequest, options *pb.Options, held *claim) (*pb.FrameStreamResponse, error) {
	request.Traceparent = traceparent(ctx)
	var last error
	for backoff := time.Duration(0); ; backoff = min(max(2*backoff, firstBackoff), maxBackoff) {
		left := time.Until(deadline)
		if err := l.client.interruption(ctx, left, last); err != nil {
			return nil, err
		}
		// A replica that hangs gets half of the time, so that another can have the rest.
		response, err := l.try(ctx, min(left, max(left/2, minAttemptTime)), request, options, held)
		switch {
		case err == nil && ignoresCuts(options, response):
			l.detach().cancel()
			return nil, because(ErrRefused, errOldServer)
		case err == nil:
			l.client.warnings.unmatched(response.GetUnmatched())
			return response, nil
		case hasTranscript(request) && mayBeTooLarge(err):
			held.tooLarge, last = true, err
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

func (l *link) try(ctx context.Context, timeout time.Duration, request *pb.FrameStreamRequest, options *pb.Options, held *claim) (*pb.FrameStreamResponse, error) {
	isNew := l.stream == nil
	if isNew {
		l.stream, request.Options = newStream(l.client, l.silent), options
	}
	held.addTo(request, isNew)
	response, err := l.stream.ask(ctx, timeout, request)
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
	if response.GetSeq() == 1 {
		l.silent = ""
		l.client.legend.Store(new(response.GetLegend()))
	}
	return response, nil
}

// ignoresCuts reports whether the server is from before Omit and Redact, and so has shown what they hide.
func ignoresCuts(options *pb.Options, response *pb.FrameStreamResponse) bool {
	return len(options.GetOmit())+len(options.GetRedact()) > 0 && response.GetFormatVersion() < firstFormatWithCuts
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
