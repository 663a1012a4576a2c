package client

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kernelframe/kernelframe/client/internal/history"
	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
)

// Conversation gives the frames of one conversation with one model. Its calls run one at a time.
type Conversation struct {
	options *pb.Options
	pooled  *poolEntry  // nil unless it came from the pool
	gaveUp  atomic.Bool // a call gave up waiting for the lock, so the newest frame may be stale

	truncated atomic.Bool  // usage has shown that the provider cuts prompts short
	uncached  atomic.Int32 // long prompts in a row of which the cache gave nothing
	window    window

	lock       chan struct{} // guards the fields below; a channel, so that waiting for it can time out
	link       link
	inEffect   *pb.Options // options, with the policy that the latest call needed
	ledger     history.Ledger
	keptState  string // the digest of the state that the ledger's frames give, if it is known
	keptTokens int    // in those frames, as far as is known
	bound      bool   // signed thinking follows a frame that Append would have taken out, so it keeps them all
	stale      bool   // the latest frame had no safe place
	digest     string // of the newest kept frame; empty if the stream's is not known
	transient  string // the latest frame, if it is transient
	appended   string // the transient frame that Append last left in the messages
	current    bool   // the latest call gave a frame
	evicted    bool   // the pool has closed the stream since the latest frame, to make room
	misses     int    // in a row, all for missCause
	missCause  cause
}

// Frame returns the frame for state. The caller must append it to messages or, if it is Transient,
// send it after them in this request only.
//
// state is a struct, a map, a slice, JSON text or a *kernelframev1.Kernel. messages is the slice about
// to be sent to the model: strings, or anything that encoding/json turns into a provider's messages.
// The frame is a delta only if they hold every kept frame since the last keyframe or, with Resume,
// any frames that compose.
func (c *Conversation) Frame(ctx context.Context, state, messages any, options ...FrameOption) (*Frame, error) {
	return c.withLock(ctx, func(deadline time.Time) (*Frame, error) {
		list, err := history.ListOf(messages)
		if err != nil {
			return nil, because(ErrMessages, err)
		}
		c.setPolicy(c.policyFor(false, false))
		frame, err := c.frame(ctx, deadline, state, list, options)
		if err == nil {
			c.record(frame)
		}
		return frame, err
	})
}

// Check returns ErrNotHeld unless the latest call gave a frame, and messages hold every kept frame since
// the last keyframe and then the latest, if it is transient. Call it on the final request, after anything
// that trims or rewrites history.
func (c *Conversation) Check(messages any) error {
	list, err := history.ListOf(messages)
	if err != nil {
		return because(ErrMessages, err)
	}
	c.lock <- struct{}{}
	defer c.unlock()
	if miss := c.ledger.ScanWith(list, c.transient); miss != "" {
		return fmt.Errorf("%w: %s", ErrNotHeld, miss)
	}
	if !c.current || c.gaveUp.Load() {
		return fmt.Errorf("%w: the latest call gave no frame", ErrNotHeld)
	}
	return nil
}

// Close ends the stream, once any call in flight is over. A later call opens another.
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
	c.stale = false
	frame, err := call(deadline)
	c.current = err == nil && !c.stale
	return frame, err
}

// frame gets a frame from the server, and leaves it to the caller to record.
func (c *Conversation) frame(ctx context.Context, deadline time.Time, state any, messages history.List, options []FrameOption) (*Frame, error) {
	request, err := newRequest(state, options, c.options)
	if err != nil {
		return nil, err
	}
	renews := c.window.wantsKeyframe()
	held := &claim{
		resume:     c.options.GetResume() && !c.redraws() && !renews,
		transcript: sync.OnceValue(func() history.Transcript { return c.ledger.Transcript(messages) }),
	}
	miss := c.ledger.Scan(messages)
	if miss == "" && !renews {
		held.digest = c.digest
	}
	request.Miss = c.missToReport(miss, held.transcript)
	response, err := c.link.exchange(ctx, deadline, request, c.inEffect, held)
	if err != nil {
		return nil, err
	}
	if resumed(request, response) {
		c.ledger.Adopt(held.transcript())
		miss, c.keptState, c.keptTokens = "", "", 0
	}
	if !c.redraws() {
		c.countMiss(miss, held.transcript)
	}
	c.transient = ""
	if !response.GetTransient() {
		c.digest = response.GetDigest()
	} else if request.GetHolds() == "" || response.GetSeq() == 1 {
		c.digest = "" // a transient frame does not give the digest of what it was built on
	}
	return newFrame(response, miss), nil
}

func (c *Conversation) record(frame *Frame) {
	if frame.Transient {
		c.transient = frame.Text
		return
	}
	if !frame.IsDelta {
		c.keptTokens = 0
		c.window.renewed()
	}
	c.ledger.Issue(frame.Text)
	c.keptState, c.keptTokens = frame.Digest, c.keptTokens+frame.Tokens.KernelSent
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
