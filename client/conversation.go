package client

import (
	"context"
	"fmt"
	"reflect"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
)

// Conversation gives the frames of one conversation with one model. Its calls run one at a time.
type Conversation struct {
	pooled *poolEntry                     // nil unless it came from the pool
	memory atomic.Pointer[pb.Observation] // what the server's plan has learnt, and the provider's response since
	digest atomic.Pointer[string]         // of the latest call's frame; nil or empty if it gave none, or had no place for it

	lock *semaphore.Weighted // guards link; unlike a mutex, it can be waited for with a deadline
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
	return c.turn(ctx, func(ctx context.Context) (*pb.PromptStreamResponse, error) {
		list, err := listOf(messages)
		if err != nil {
			return nil, err
		}
		return c.ask(ctx, newRequest(pb.Action_ACTION_FRAME, options), state, list)
	})
}

// Append gets the frame for state and adds it to the slice that messages points to, where the provider
// accepts it: as a string after strings, and otherwise in a user message of the slice's own type.
// It takes out the transient frame that it added last time, and refuses to come between a tool call and
// its result. After an error the slice is unchanged.
func (c *Conversation) Append(ctx context.Context, state, messages any, options ...FrameOption) (*Frame, error) {
	return c.turn(ctx, func(ctx context.Context) (*pb.PromptStreamResponse, error) {
		list, err := listOf(messages)
		if err != nil || !list.CanSet() {
			return nil, because(ErrMessages, fmt.Errorf("want a pointer to a slice of messages, got %T", messages))
		}
		response, err := c.ask(ctx, newRequest(pb.Action_ACTION_APPEND, options), state, list)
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
	return c.withLock(context.Background(), func(ctx context.Context) error {
		digest := c.digest.Load()
		if digest == nil || *digest == "" {
			return fmt.Errorf("%w: the latest call gave no frame", ErrNotHeld)
		}
		request := &pb.PromptStreamRequest{Action: pb.Action_ACTION_CHECK, Digest: *digest, Turn: &pb.FrameStreamRequest{}}
		response, err := c.link.exchange(ctx, request, list)
		if miss := missOf(response); miss != "" {
			return fmt.Errorf("%w: %s", ErrNotHeld, miss)
		}
		return err
	})
}

// Close ends the stream, once any call in flight is over. A later call opens another.
func (c *Conversation) Close() {
	_ = c.lock.Acquire(context.Background(), 1)
	open := c.link.detach()
	c.lock.Release(1)
	open.close(context.Background())
}

// turn runs a call that gives a frame, and notes for Check how it went.
func (c *Conversation) turn(ctx context.Context, call func(ctx context.Context) (*pb.PromptStreamResponse, error)) (frame *Frame, err error) {
	pending := new("")
	c.digest.Store(pending)
	err = c.withLock(ctx, func(ctx context.Context) error {
		response, err := call(ctx)
		if err != nil {
			return err
		}
		if frame = newFrame(response); !response.GetStale() {
			c.digest.CompareAndSwap(pending, new(frame.Digest)) // unless a later call has begun
		}
		return nil
	})
	return frame, err
}

func (c *Conversation) ask(ctx context.Context, request *pb.PromptStreamRequest, state any, list reflect.Value) (*pb.PromptStreamResponse, error) {
	request.Turn.Options = c.link.options
	if err := setState(request.Turn, state); err != nil {
		return nil, err
	}
	remembered := c.memory.Load()
	request.Memory, request.ResponseJson = remembered.GetMemory(), remembered.GetResponseJson()
	response, err := c.link.exchange(ctx, request, list)
	if len(response.GetMemory()) > 0 {
		c.memory.Store(&pb.Observation{Memory: response.GetMemory()})
	}
	return response, err
}

func (c *Conversation) withLock(ctx context.Context, call func(ctx context.Context) error) error {
	client := c.link.client
	ctx, cancel := client.bound(ctx)
	defer cancel()
	if c.pooled != nil {
		client.pool.touch(c)
		defer client.pool.touch(c)
	}
	if c.lock.Acquire(ctx, 1) != nil {
		return client.interruption(ctx, nil)
	}
	defer c.lock.Release(1)
	return call(ctx)
}
