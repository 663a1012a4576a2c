// Package admission decides which connections, streams and requests a server takes on, accounts for
// the memory that they hold, and ends the streams that overstay. A frame's path through it is a few
// atomic operations: no lock, timer, channel or clock.
package admission

import (
	"cmp"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
	"google.golang.org/grpc/status"
)

// Cause says why a call was refused or ended.
type Cause string

// The causes that this package gives.
const (
	Malformed       Cause = "invalid_request"
	RequestSize     Cause = "request_size"
	Streams         Cause = "streams"
	CallerStreams   Cause = "caller_streams"
	Memory          Cause = "memory"
	Connections     Cause = "connections"
	Idle            Cause = "idle"
	SlowRequest     Cause = "slow_request"
	SlowReader      Cause = "slow_reader"
	MaxAge          Cause = "max_age"
	Draining        Cause = "draining"
	Unauthenticated Cause = "unauthenticated"
)

// Error is a refusal. It never quotes a request.
type Error struct {
	Cause   Cause
	Message string
}

func (e *Error) Error() string { return e.Message }

func refusal(cause Cause, format string, args ...any) error {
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

// New returns a gate. Its timeouts are kept only while Watch runs.
func New(config Config) *Gate {
	g := &Gate{config: config, calls: map[*Call]struct{}{}, conns: map[*conn]struct{}{}, byCaller: map[string]*tally{}}
	g.memory.limit = int64(config.MemoryBytes)
	g.work = semaphore.NewWeighted(g.memory.workShare())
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
	if open := g.byCaller[caller]; open != nil {
		return open.streams
	}
	return 0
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
	case c.side && g.sideBytes >= g.memory.sideShare():
		return refusal(Streams, "the server has too many health and reflection calls open")
	case most > 0 && c.tally.streams >= most:
		return refusal(CallerStreams, "%s has reached its limit of %d open streams", name, most)
	case most > 0 && most < g.config.Streams && c.tally.kept.Load() > g.memory.callerShare():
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
	members := make([]T, 0, len(set))
	for member := range set {
		members = append(members, member)
	}
	return members
}
