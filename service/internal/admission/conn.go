package admission

import (
	"context"
	"net"
	"sync/atomic"

	"google.golang.org/grpc/peer"
)

// Listener closes at once the connections that the gate has no memory for, and tracks the others.
func (g *Gate) Listener(inner net.Listener) net.Listener { return listener{inner, g} }

// CloseConnections closes every connection, even one that has not finished its handshake.
func (g *Gate) CloseConnections() {
	for _, c := range snapshot(g, g.conns) {
		_ = c.Close()
	}
}

type listener struct {
	net.Listener
	gate *Gate
}

func (l listener) Accept() (net.Conn, error) {
	for g := l.gate; ; {
		accepted, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		if err := g.memory.take(connBytes, forNew); err != nil {
			g.config.Refuse("", &Error{Connections, err.Error()})
			_ = accepted.Close()
			continue
		}
		c := &conn{Conn: accepted, gate: g}
		g.mu.Lock()
		g.conns[c] = struct{}{}
		g.mu.Unlock()
		return c, nil
	}
}

type conn struct {
	net.Conn
	gate      *Gate
	openCalls atomic.Int64
	closed    atomic.Bool
}

func (c *conn) Close() error {
	if !c.closed.Swap(true) {
		c.gate.mu.Lock()
		delete(c.gate.conns, c)
		c.gate.mu.Unlock()
		c.gate.memory.give(connBytes)
	}
	return c.Conn.Close()
}

// localAddr leads from a call to its connection. gRPC's own way, a stats handler, would cost
// allocations on every message.
type localAddr struct {
	net.Addr
	conn *conn
}

func (c *conn) LocalAddr() net.Addr { return localAddr{c.Conn.LocalAddr(), c} }

func connOf(ctx context.Context) *conn {
	from, _ := peer.FromContext(ctx)
	return from.LocalAddr.(localAddr).conn
}
