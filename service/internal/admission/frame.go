package admission

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"io"

	"google.golang.org/grpc/mem"
)

const (
	// chunkSize is how much of a request gRPC gathers at a time. Asking for all of it would widen the
	// window, and keep a record for every fragment.
	chunkSize = 4 << 10
	// backlogAfter is how much may be queued before a client counts as behind.
	backlogAfter = 8 << 10
	// smallWork is the most working memory that a frame gets without queueing for it.
	smallWork = 2 << 20
)

// buffers has close sizes, since gRPC's default pool can hold 32 times what was asked for.
var buffers, _ = mem.NewBinaryTieredBufferPool(8, 11, 12, 13, 14, 15, 16)

// receive returns the next request, undecoded, or io.EOF. Its size is checked and charged from its
// header, before any of it is buffered. The caller frees it.
func (c *Call) receive() (mem.Buffer, error) {
	if err := c.await(); err != nil {
		return nil, err
	}
	if err := c.stream.ReadMessageHeader(c.header[:]); err != nil {
		return nil, readError(err)
	}
	c.enter(receiving)
	size := int64(binary.BigEndian.Uint32(c.header[1:]))
	if most := c.gate.config.RequestBytes; size > int64(most) {
		return nil, refusal(RequestSize, "the request has %d bytes: over the request_size limit of %d", size, most)
	}
	if c.header[0] != 0 {
		return nil, refusal(Malformed, "the request is compressed, and the server takes no compression")
	}
	if err := c.chargeRequest(int(size)); err != nil {
		return nil, err
	}
	request, err := c.read(int(size))
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	c.enter(working)
	return request, readError(err)
}

func (c *Call) chargeRequest(size int) error {
	c.priority, c.backlog = forNew, 0
	if c.queued.Load() > backlogAfter {
		c.backlog = windowBytes // Send may block, and then requests pile up
	} else if c.kept > 0 && size <= 2*c.proven+chunkSize {
		c.priority = forSteady
	} else {
		c.proven = size
	}
	return c.charge(c.base+c.kept+c.backlog+int64(size), c.priority)
}

func (c *Call) read(size int) (mem.Buffer, error) {
	if size <= chunkSize {
		fragments, err := c.stream.Read(size)
		defer fragments.Free()
		return fragments.MaterializeToBuffer(buffers), err
	}
	whole := newBuffer(size)
	for rest := whole.ReadOnlyData(); len(rest) > 0; {
		fragments, err := c.stream.Read(min(len(rest), chunkSize))
		if err != nil {
			return nil, err
		}
		rest = rest[fragments.CopyTo(rest):]
		fragments.Free()
	}
	return whole, nil
}

func newBuffer(size int) mem.Buffer {
	if size <= window {
		return mem.NewBuffer(buffers.Get(size), buffers)
	}
	var buffer mem.SliceBuffer
	makeRoom(size, func() { buffer = make([]byte, size) })
	return buffer
}

func readError(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return refusal(Malformed, "the stream ended in the middle of a request")
	}
	return err
}

// work runs job with working memory for the request in hand, and then charges only what job says the
// stream keeps. Large jobs take turns, so that a burst of them is served in order and not refused.
func (c *Call) work(bytes int, job func() (kept int, err error)) error {
	g, before, p := c.gate, c.charged, forWork
	if bytes > smallWork {
		p = c.priority
		if err := c.charge(before+windowBytes, p); err != nil { // requests pile up meanwhile
			return err
		}
		turn := min(int64(bytes), g.memory.ceiling(workShare))
		if err := c.awaitTurn(turn); err != nil {
			return err
		}
		defer g.work.Release(turn)
	}
	if err := c.charge(c.charged+int64(bytes), p); err != nil {
		return err
	}
	if bytes > overshoot {
		makeRoom(bytes, func() {})
	}
	// The memory goes back before the turn does, or the next job might find no room.
	kept, err := job()
	if err != nil {
		_ = c.charge(before, p)
		return err
	}
	return c.keep(kept)
}

func (c *Call) awaitTurn(turn int64) error {
	if c.gate.work.TryAcquire(turn) {
		return nil
	}
	ctx, cancel := context.WithTimeout(c.ctx, c.gate.config.SendTimeout)
	defer cancel()
	if c.gate.work.Acquire(ctx, turn) == nil {
		return nil
	}
	return cmp.Or(c.ctx.Err(), c.gate.memory.exhausted())
}

// grow adds to the working memory of the job that is running.
func (c *Call) grow(bytes int) error { return c.charge(c.charged+int64(bytes), c.priority) }

// keep gives back the request and its working memory, and charges what the stream now keeps.
func (c *Call) keep(bytes int) error {
	before := c.kept
	c.kept = int64(bytes)
	c.tally.kept.Add(c.kept - before)
	if c.kept > before {
		// Working memory had a higher priority, so growth cannot simply be taken out of it.
		_ = c.charge(c.base+before+c.backlog, c.priority)
	}
	return c.charge(c.base+c.kept+c.backlog, c.priority)
}
