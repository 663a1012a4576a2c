// Package admission decides which connections, streams and requests a server takes on, accounts for
// the memory that they hold, and ends the streams that overstay. A frame's path through it is a few
// atomic operations: no lock, timer, channel or clock.
package admission

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
	"google.golang.org/grpc/status"
)

// The causes for which a call is refused or ended.
const (
	Malformed       = "invalid_request"
	RequestSize     = "request_size"
	Streams         = "streams"
	CallerStreams   = "caller_streams"
	Memory          = "memory"
	Connections     = "connections"
	Idle            = "idle"
	SlowRequest     = "slow_request"
	SlowReader      = "slow_reader"
	MaxAge          = "max_age"
	Draining        = "draining"
	Unauthenticated = "unauthenticated"
)

// Error is a refusal. It never quotes a request.
type Error struct{ Cause, Message string }

func (e *Error) Error() string { return e.Message }

func refusal(cause, format string, args ...any) error {
	return &Error{cause, fmt.Sprintf(format, args...)}
}

var errDraining = refusal(Draining, "the server is shutting down")

// Config sets up a Gate.
type Config struct {
	RequestBytes, Streams, MemoryBytes int
	// IdleTimeout bounds the wait for a request, and SendTimeout the passage of one message either way.
	IdleTimeout, SendTimeout time.Duration
	// MaxAge, if not 0, is about how long a stream lasts.
	MaxAge time.Duration
	// Refuse counts an error and gives its status. It is called at most once for a call.
	Refuse func(caller string, err error) *status.Status
}

// Gate knows every connection and call of one server.
type Gate struct {
	config   Config
	memory   budget
	work     *semaphore.Weighted // queues the large frames
	draining atomic.Bool

	mu        sync.Mutex
	calls     map[*Call]struct{}
	conns     map[*conn]struct{}
	streams   int
	byCaller  map[string]*tally
	sideBytes int64
}

// tally is what one caller has open.
type tally struct {
	streams int
	kept    atomic.Int64
}

// New returns a gate. Its timeouts are kept only by Sweep.
func New(config Config) *Gate {
	g := &Gate{config: config, calls: map[*Call]struct{}{}, conns: map[*conn]struct{}{}, byCaller: map[string]*tally{}}
	g.memory.limit = int64(config.MemoryBytes)
	g.work = semaphore.NewWeighted(g.memory.ceiling(workShare))
	return g
}

// Usage is what a gate holds at one moment.
type Usage struct {
	Streams, Connections, MemoryBytes int
}

// Usage returns what is held now.
func (g *Gate) Usage() Usage {
	g.mu.Lock()
	defer g.mu.Unlock()
	return Usage{g.streams, len(g.conns), int(g.memory.used.Load())}
}

// StreamsOf returns how many frame streams a caller has open.
func (g *Gate) StreamsOf(caller string) int {
	g.mu.Lock()
	defer g.mu.Unlock()
	return cmp.Or(g.byCaller[caller], &tally{}).streams
}

// Drain refuses new calls, and ends each open one as soon as it has no request in hand.
func (g *Gate) Drain() {
	g.draining.Store(true)
	for _, call := range snapshot(g, g.calls) {
		call.retire(errDraining)
	}
}

// admit registers a call, if there is room for it.
func (g *Gate) admit(c *Call) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	name, most := c.caller.Name, c.caller.MaxStreams
	c.tally = cmp.Or(g.byCaller[name], &tally{})
	switch {
	case g.draining.Load():
		return errDraining
	case c.side && g.sideBytes >= g.memory.ceiling(sideShare):
		return refusal(Streams, "the server has too many health and reflection calls open")
	case most > 0 && c.tally.streams >= most:
		return refusal(CallerStreams, "%s has reached its limit of %d open streams", name, most)
	case most > 0 && most < g.config.Streams && c.tally.kept.Load() > g.memory.ceiling(callerShare):
		return refusal(CallerStreams, "the open streams of %s hold half of the server's memory", name)
	case !c.side && g.streams >= g.config.Streams:
		return refusal(Streams, "the server has reached its limit of %d open streams", g.config.Streams)
	}
	if err := c.charge(c.base, forNew); err != nil {
		return err
	}
	g.calls[c] = struct{}{}
	g.count(c, 1)
	return nil
}

// count needs g.mu.
func (g *Gate) count(c *Call, change int) {
	c.conn.openCalls.Add(int64(change))
	if c.side {
		g.sideBytes += int64(change) * c.base
		return
	}
	g.streams += change
	g.byCaller[c.caller.Name] = c.tally
	if c.tally.streams += change; c.tally.streams == 0 {
		delete(g.byCaller, c.caller.Name)
	}
}

// forget gives back all that a closed call still holds. It may be called more than once.
func (g *Gate) forget(c *Call) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if _, known := g.calls[c]; known {
		delete(g.calls, c)
		g.memory.give(c.charged + c.queued.Swap(writtenOff))
	}
}

func snapshot[T comparable](g *Gate, set map[T]struct{}) []T {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.AppendSeq(make([]T, 0, len(set)), maps.Keys(set))
}
