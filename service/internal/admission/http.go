package admission

import (
	"net/http"
	"time"

	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/kernelframe/kernelframe"
)

// proxyBytes is for the connection to the upstream, its goroutines, and the buffer that a response passes through.
const proxyBytes = 128 << 10

// OpenHTTP admits an HTTP request from a Listener as one stream. With or without an error, End must follow.
func (g *Gate) OpenHTTP(w http.ResponseWriter, r *http.Request, caller Caller) (*Call, error) {
	from := r.Context().Value(http.LocalAddrContextKey).(localAddr).conn
	c := &Call{gate: g, conn: from, caller: caller, ctx: r.Context(), base: callBytes + proxyBytes, priority: forNew}
	c.abort = func(*status.Status) { _ = http.NewResponseController(w).SetReadDeadline(time.Now()) }
	c.enter(working)
	err := g.admit(c)
	c.closed.Store(err != nil)
	return c, err
}

// Receive runs read, which is cut off if it takes longer than a request may.
func (c *Call) Receive(read func() error) error {
	c.enter(receiving)
	defer c.enter(working)
	return read()
}

// Hold charges for so many more bytes, or gives them back.
func (c *Call) Hold(bytes int) error {
	err := c.charge(c.charged+int64(bytes), forNew)
	if err == nil {
		c.base += int64(bytes)
	}
	return err
}

// Do is Handle for a request that is in hand, and a session that the call does not keep.
func (c *Call) Do(request proto.Message, session Keeper, limits *kernelframe.Limits, respond func() error) error {
	wire, err := proto.Marshal(request)
	if err != nil {
		return refusal(Malformed, "the request is not valid UTF-8")
	}
	return c.process(wire, request, session, limits, respond)
}

// End gives back all that an HTTP call holds, and returns the status for its error.
func (c *Call) End(err error) error {
	if !c.closed.Load() {
		defer c.close()
	}
	return c.conclude(err)
}

// Reserve charges for memory that no call holds, or gives it back. It reports whether there was room.
func (g *Gate) Reserve(bytes int) bool { return g.memory.take(int64(bytes), forCache) == nil }
