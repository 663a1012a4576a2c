package admission

import (
	"context"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/status"
)

// Caller is who opened a stream.
type Caller struct {
	Name       string
	MaxStreams int // or 0 for no cap of its own
	// Revoked, if set, reports that the credential which opened the stream is no longer good.
	Revoked func() bool
}

// transportStream is the part of grpc-go's stream that RecvMsg is built on. RecvMsg itself buffers a
// whole message before anyone can count or refuse it, and nothing else wakes a blocked call with a
// status of our choice. grpc-go does not promise these methods, so CheckGRPC looks for them.
type transportStream interface {
	ReadMessageHeader(header []byte) error
	Read(n int) (mem.BufferSlice, error)
	WriteStatus(*status.Status) error
}

// phase is what a call is doing.
type phase uint64

const (
	waiting   phase = iota // for a request to begin
	receiving              // the rest of it
	working                // on its response, or held up in sending it
	phases
)

// writtenOff makes Call.queued negative for good, once its bytes have been given back.
const writtenOff = math.MinInt64 / 2

// Call is one RPC. Its exported methods are for the goroutine of its handler.
type Call struct {
	gate    *Gate
	conn    *conn
	caller  Caller
	tally   *tally
	ctx     context.Context
	side    bool // health or reflection, not a frame stream
	patient bool // it is never idle
	expires time.Time

	step      atomic.Uint64 // grows with each change of phase; modulo phases, it is the phase
	queued    atomic.Int64  // bytes of responses that gRPC has not yet written
	delivered atomic.Uint64 // responses that it has
	retiring  atomic.Pointer[error]
	closed    atomic.Bool

	mu      sync.Mutex
	abort   func(*status.Status) // wakes the handler
	outcome *status.Status       // of a refusal, once there is one

	// The handler's own, until the call is closed.
	stream   transportStream
	header   [5]byte
	charged  int64 // to the budget, apart from queued
	base     int64
	kept     int64 // between frames
	backlog  int64
	proven   int      // the largest request that was admitted as a new demand
	priority priority // of the request in hand

	seenStep, seenDelivery sighting // the watcher's own
}

func (c *Call) enter(p phase) {
	const n = uint64(phases)
	c.step.Store((c.step.Load()/n+1)*n + uint64(p))
}

func (c *Call) phase() phase { return phase(c.step.Load() % uint64(phases)) }

// charge sets what the call holds.
func (c *Call) charge(total int64, p priority) error {
	err := c.gate.memory.take(total-c.charged, p)
	if err == nil {
		c.charged = total
	}
	return err
}

// retire ends the call between frames.
func (c *Call) retire(why error) {
	c.retiring.Store(&why)
	if c.phase() == waiting {
		c.cutOff(why)
	}
}

// await enters the wait for a request, unless the call has been retired.
func (c *Call) await() error {
	c.enter(waiting)
	if why := c.retiring.Load(); why != nil {
		return *why
	}
	return nil
}

// cutOff ends the call now, from another goroutine than its own.
func (c *Call) cutOff(why error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.outcome == nil && c.abort != nil {
		c.outcome = c.gate.config.Refuse(c.caller.Name, why)
		c.abort(c.outcome)
	}
}

// conclude returns the status for the error that the call's handler gave.
func (c *Call) conclude(err error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.abort = nil
	if _, isStatus := status.FromError(err); c.outcome == nil && !isStatus {
		c.outcome = c.gate.config.Refuse(c.caller.Name, err)
	}
	if c.outcome != nil {
		return c.outcome.Err()
	}
	return err
}

// close stops counting the call as open. But gRPC keeps a stream, with whatever was sent ahead on it, until
// its responses are written, so a call with some unread stays charged until then.
func (c *Call) close() {
	g, held := c.gate, c.base
	if c.queued.Load() > 0 {
		held += windowBytes
	}
	c.tally.kept.Add(-c.kept)
	g.mu.Lock()
	g.memory.give(c.charged - held)
	c.charged = held
	g.count(c, -1)
	g.mu.Unlock()
	c.closed.Store(true)
	if queued := c.queued.Load(); queued <= 0 {
		g.forget(c)
	} else if queued > backlogAfter && g.memory.above(forWork) {
		_ = c.conn.Close() // there is no time to wait for the watcher
	}
}
