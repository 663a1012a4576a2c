package service

import (
	"cmp"
	"log/slog"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/kernelframe/kernelframe"
)

// Config sets up a Server. Every zero field has a default, so the zero Config has the default limits,
// asks for no credentials and logs nothing.
type Config struct {
	Limits   Limits
	Timeouts Timeouts
	Security Security
	Log      *slog.Logger
	// Tracing, if it is not nil, gets a span for each frame.
	Tracing trace.TracerProvider
	// Version labels kernelframe_build_info.
	Version string
}

// Limits bounds what one request, and all clients together, may ask of the server.
type Limits struct {
	RequestBytes  int
	Depth         int
	Cells         int
	RenderedBytes int // the complete kernel together with the panes
	Streams       int
	MemoryBytes   int // held for connections, streams and frames in progress
}

// DefaultLimits returns the limits that docs/server.md states.
func DefaultLimits() Limits {
	turn := kernelframe.DefaultLimits()
	return Limits{RequestBytes: 4 << 20, Depth: turn.Depth, Cells: turn.Cells, RenderedBytes: turn.RenderedBytes, Streams: 20_000, MemoryBytes: 704 << 20}
}

// ProcessBytes is a fit limit for the Go runtime: the memory held for clients, an eighth more for
// garbage, and the vocabularies.
func (l Limits) ProcessBytes() int64 { return int64(l.MemoryBytes)/8*9 + 64<<20 }

// Timeouts bound how long a client may keep the server waiting.
type Timeouts struct {
	// Idle bounds the wait for a request.
	Idle time.Duration
	// Send bounds the passage of one message, either way.
	Send time.Duration
	// Keepalive is the silence after which a peer is pinged, and then how long it has to answer.
	Keepalive time.Duration
	// StreamAge and ConnectionAge move load to new replicas. Each is off if 0.
	StreamAge, ConnectionAge time.Duration
}

// DefaultTimeouts returns the timeouts that docs/server.md states, with no ageing.
func DefaultTimeouts() Timeouts {
	return Timeouts{Idle: time.Hour, Send: 30 * time.Second, Keepalive: 30 * time.Second}
}

func (c Config) withDefaults() Config {
	limits, timeouts := DefaultLimits(), DefaultTimeouts()
	orDefault(&c.Limits.RequestBytes, limits.RequestBytes)
	orDefault(&c.Limits.Depth, limits.Depth)
	orDefault(&c.Limits.Cells, limits.Cells)
	orDefault(&c.Limits.RenderedBytes, limits.RenderedBytes)
	orDefault(&c.Limits.Streams, limits.Streams)
	orDefault(&c.Limits.MemoryBytes, limits.MemoryBytes)
	orDefault(&c.Timeouts.Idle, timeouts.Idle)
	orDefault(&c.Timeouts.Send, timeouts.Send)
	orDefault(&c.Timeouts.Keepalive, timeouts.Keepalive)
	orDefault(&c.Log, slog.New(slog.DiscardHandler))
	orDefault(&c.Version, "unknown")
	return c
}

func orDefault[T comparable](field *T, fallback T) { *field = cmp.Or(*field, fallback) }
