package client

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/kernelframe/kernelframe/client/internal/history"
	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
)

const missesBeforeWarning = 3

// Conversation gives the frames of one conversation with one model. Its calls run one at a time.
type Conversation struct {
	options *pb.Options
	pooled  *poolEntry  // nil unless it came from the pool
	gaveUp  atomic.Bool // a call gave up waiting for the lock, so the newest frame may be stale

	lock    chan struct{} // guards the fields below; a channel, so that waiting for it can time out
	link    link
	ledger  history.Ledger
	digest  string // of the newest frame
	current bool   // the latest call gave a frame
	misses  int    // in a row
	warned  bool
}

// Frame returns the frame for state, which the caller must append to messages.
//
// state is a struct, a map, a slice, JSON text or a *kernelframev1.Kernel. messages is the slice about
// to be sent to the model: strings, or anything that encoding/json turns into a provider's messages.
// The frame is a delta only if they hold every frame since the last keyframe.
func (c *Conversation) Frame(ctx context.Context, state, messages any, options ...FrameOption) (*Frame, error) {
	return c.withLock(ctx, func(deadline time.Time) (*Frame, error) {
		list, err := history.ListOf(messages)
		if err != nil {
			return nil, because(ErrMessages, err)
		}
		return c.frame(ctx, deadline, state, list, options)
	})
}

// Append gets the frame for state and adds it, as the built-in append would, to the slice that messages
// points to: as a string after strings, and otherwise as a user message of the slice's own type.
// It refuses to come between a tool call and its result. After an error the slice is unchanged.
func (c *Conversation) Append(ctx context.Context, state, messages any, options ...FrameOption) (*Frame, error) {
	return c.withLock(ctx, func(deadline time.Time) (*Frame, error) {
		end, err := c.ledger.EndOf(messages)
		if err != nil {
			return nil, because(ErrMessages, err)
		}
		frame, err := c.frame(ctx, deadline, state, end.List, options)
		if err != nil {
			return nil, err
		}
		if err := end.Append(frame.Text); err != nil {
			return nil, because(ErrMessages, err)
		}
		return frame, nil
	})
}

// Check returns ErrNotHeld unless messages hold every frame since the last keyframe, and the latest
// call gave a frame. Call it on the final request, after anything that trims or rewrites history.
func (c *Conversation) Check(messages any) error {
	list, err := history.ListOf(messages)
	if err != nil {
		return because(ErrMessages, err)
	}
	c.lock <- struct{}{}
	defer c.unlock()
	if miss := c.ledger.Scan(list); miss != "" {
		return fmt.Errorf("%w: %s", ErrNotHeld, miss)
	}
	if !c.current || c.gaveUp.Load() {
		return fmt.Errorf("%w: the latest call gave no frame", ErrNotHeld)
	}
	return nil
}

// Close ends the stream, once any call in flight is over. A later call opens another, with a keyframe.
func (c *Conversation) Close() {
	c.lock <- struct{}{}
	open := c.link.detach()
	c.unlock()
	open.close(context.Background())
}

func (c *Conversation) withLock(ctx context.Context, call func(deadline time.Time) (*Frame, error)) (*Frame, error) {
	client := c.link.client
	deadline := client.deadline(ctx)
	if c.pooled != nil {
		client.pool.enter(c.pooled)
		defer client.pool.leave(c.pooled)
	}
	for !c.tryLock() && !c.waitForLock(ctx, deadline) {
		if err := client.interruption(ctx, time.Until(deadline), nil); err != nil {
			c.gaveUp.Store(true)
			return nil, err
		}
	}
	defer c.unlock()
	c.gaveUp.Store(false)
	frame, err := call(deadline)
	c.current = err == nil
	return frame, err
}

func (c *Conversation) frame(ctx context.Context, deadline time.Time, state any, messages history.List, options []FrameOption) (*Frame, error) {
	request, err := newRequest(state, options)
	if err != nil {
		return nil, err
	}
	miss, holds := c.ledger.Scan(messages), ""
	if miss == "" {
		holds = c.digest
	}
	request.Holds = &holds
	response, err := c.link.exchange(ctx, deadline, request, c.options)
	if err != nil {
		return nil, err
	}
	c.countMiss(miss)
	c.ledger.Issue(response.GetText())
	c.digest = response.GetDigest()
	return newFrame(response, miss), nil
}

// countMiss warns, once, of a loop that never gets a delta. The first frame has nothing to miss.
func (c *Conversation) countMiss(miss Miss) {
	if miss == "" || c.digest == "" || c.options.GetPolicy() == pb.CachePolicy_CACHE_POLICY_STATELESS_REDRAW {
		c.misses = 0
		return
	}
	if c.misses++; c.misses >= missesBeforeWarning && !c.warned {
		c.warned = true
		c.link.client.log.Warn("kernelframe: earlier frames keep going missing from the messages, so each frame is a keyframe; "+
			"keep every frame, unchanged, at the start of a user or system message", "miss", string(miss))
	}
}

func (c *Conversation) tryLock() bool {
	select {
	case c.lock <- struct{}{}:
		return true
	default:
		return false
	}
}

func (c *Conversation) waitForLock(ctx context.Context, deadline time.Time) bool {
	select {
	case c.lock <- struct{}{}:
		return true
	case <-time.After(time.Until(deadline)):
	case <-ctx.Done():
	}
	return false
}

func (c *Conversation) unlock() { <-c.lock }
