package client

import (
	"context"
	"fmt"
	"reflect"
	"sync/atomic"
	"time"

	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
)

// Conversation gives the frames of one conversation with one model. Its calls run one at a time.
type Conversation struct {
	options *pb.Options
	pooled  *poolEntry                     // nil unless it came from the pool
	memory  atomic.Pointer[pb.Observation] // what the server's plan has learnt, and the provider's response since
	digest  atomic.Pointer[string]         // of the latest call's frame; nil or empty if it gave none, or had no place for it

	lock chan struct{} // guards link; a channel, so that waiting for it can time out
	link link
}

// Frame returns the frame for state. The caller must append it to messages or, if it is Transient,
// send it after them in this request only.
//
// state is a struct, a map, a slice, JSON text or a *kernelframev1.Kernel. messages is the slice about
// to be sent to the model: strings, or anything that encoding/json turns into a provider's messages.
// The frame is a delta only if they hold every kept frame since the last keyframe or, with Resume,
// any frames that compose.
func (c *Conversation) Frame(ctx context.Context, state, messages any, options ...FrameOption) (*Frame, error) {
	return c.turn(ctx, func(deadline time.Time) (*pb.PromptStreamResponse, error) {
		list, err := listOf(messages)
		if err != nil {
			return nil, err
		}
		return c.ask(ctx, deadline, newRequest(pb.Action_ACTION_FRAME, options), state, list)
	})
}

// Append gets the frame for state and adds it to the slice that messages points to, where the provider
// accepts it: as a string after strings, and otherwise in a user message of the slice's own type.
// It takes out the transient frame that it added last time, and refuses to come between a tool call and
// its result. After an error the slice is unchanged.
func (c *Conversation) Append(ctx context.Context, state, messages any, options ...FrameOption) (*Frame, error) {
	return c.turn(ctx, func(deadline time.Time) (*pb.PromptStreamResponse, error) {
		list, err := listOf(messages)
		if err != nil || !list.CanSet() {
			return nil, because(ErrMessages, fmt.Errorf("want a pointer to a slice of messages, got %T", messages))
		}
		response, err := c.ask(ctx, deadline, newRequest(pb.Action_ACTION_APPEND, options), state, list)
		if err != nil {
			return nil, err
		}
		kept, err := applyKeep(list, response)
		list.Set(kept)
		return response, err
	})
}

// Check returns ErrNotHeld unless the latest call gave a frame, and the frames in messages give that frame's
// state. Call it on the final request, after anything that trims or rewrites history. It asks the server.
func (c *Conversation) Check(messages any) error {
	list, err := listOf(messages)
	if err != nil {
		return err
	}
	ctx := context.Background()
	return c.withLock(ctx, func(deadline time.Time) error {
		digest := c.digest.Load()
		if digest == nil || *digest == "" {
			return fmt.Errorf("%w: the latest call gave no frame", ErrNotHeld)
		}
		request := &pb.PromptStreamRequest{Action: pb.Action_ACTION_CHECK, Digest: *digest, Turn: &pb.FrameStreamRequest{Options: c.options}}
		response, err := c.link.exchange(ctx, deadline, request, list)
		if miss := missOf(response); miss != "" {
			return fmt.Errorf("%w: %s", ErrNotHeld, miss)
		}
		return err
	})
}

// Close ends the stream, once any call in flight is over. A later call opens another.
func (c *Conversation) Close() {
	c.lock <- struct{}{}
	open := c.link.detach()
	c.unlock()
	open.close(context.Background())
}

// turn runs a call that gives a frame, and notes for Check how it went.
func (c *Conversation) turn(ctx context.Context, call func(deadline time.Time) (*pb.PromptStreamResponse, error)) (frame *Frame, err error) {
	err = c.withLock(ctx, func(deadline time.Time) error {
		pending := new("")
		c.digest.Store(pending)
		response, err := call(deadline)
		if err != nil {
			return err
		}
		if frame = newFrame(response); !response.GetStale() {
			c.digest.CompareAndSwap(pending, new(frame.Digest)) // unless a later call has given up waiting for the lock
		}
		return nil
	})
	if err != nil {
		c.digest.Store(nil)
	}
	return frame, err
}

func (c *Conversation) ask(ctx context.Context, deadline time.Time, request *pb.PromptStreamRequest, state any, list reflect.Value) (*pb.PromptStreamResponse, error) {
	request.Turn.Options = c.options
	if err := setState(request.Turn, state); err != nil {
		return nil, err
	}
	remembered := c.memory.Load()
	request.Memory, request.ResponseJson = remembered.GetMemory(), remembered.GetResponseJson()
	response, err := c.link.exchange(ctx, deadline, request, list)
	if len(response.GetMemory()) > 0 {
		c.memory.Store(&pb.Observation{Memory: response.GetMemory()})
	}
	return response, err
}

func (c *Conversation) withLock(ctx context.Context, call func(deadline time.Time) error) error {
	client := c.link.client
	deadline := client.deadline(ctx)
	if c.pooled != nil {
		client.pool.enter(c.pooled)
		defer client.pool.leave(c.pooled)
	}
	for !c.tryLock() && !c.waitForLock(ctx, deadline) {
		if err := client.interruption(ctx, time.Until(deadline), nil); err != nil {
			return err
		}
	}
	defer c.unlock()
	return call(deadline)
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
