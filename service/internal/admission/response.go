package admission

import (
	"sync/atomic"

	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/proto"
)

// response is an encoded message that stays charged until gRPC has written it. Send only queues a
// message, so its return says nothing of whether the client reads.
type response struct {
	mem.SliceBuffer
	call *Call
	refs atomic.Int32
}

func (c *Call) encode(message any) (*response, error) {
	encoded, err := proto.Marshal(message.(proto.Message))
	if err != nil {
		return nil, err
	}
	r := &response{SliceBuffer: encoded, call: c}
	if err := c.gate.memory.take(r.cost(), c.priority); err != nil {
		return nil, err
	}
	if c.queued.Add(r.cost()) < 0 {
		c.gate.memory.give(r.cost())
	}
	r.Ref()
	return r, nil
}

func (r *response) cost() int64 { return int64(cap(r.SliceBuffer)) + queueBytes }

func (r *response) Ref() { r.refs.Add(1) }

func (r *response) Free() {
	if r.refs.Add(-1) > 0 {
		return
	}
	c := r.call
	c.delivered.Add(1)
	left := c.queued.Add(-r.cost())
	if left >= 0 {
		c.gate.memory.give(r.cost())
	}
	if left == 0 && c.closed.Load() {
		c.gate.forget(c)
	}
}

// codec hands gRPC the responses that calls have encoded.
type codec struct{ encoding.CodecV2 }

func (codec) Marshal(message any) (mem.BufferSlice, error) {
	return mem.BufferSlice{message.(*response)}, nil
}
