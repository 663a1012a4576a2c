// Package bearer sends a token with gRPC calls, and tells where that is safe without TLS.
package bearer

import (
	"context"
	"net"
	"strings"
)

// Token is a credentials.PerRPCCredentials.
type Token string

// GetRequestMetadata gives the authorization header.
func (t Token) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	return map[string]string{"authorization": "Bearer " + string(t)}, nil
}

// RequireTransportSecurity is false because a token may go to loopback in the clear. Callers check
// LeavesMachine before they dial.
func (Token) RequireTransportSecurity() bool { return false }

// LeavesMachine reports whether a gRPC address may be on another machine.
func LeavesMachine(addr string) bool {
	host, _, _ := net.SplitHostPort(strings.TrimPrefix(addr, "dns:///"))
	return !strings.HasPrefix(addr, "unix:") && !IsLoopback(host)
}

// IsLoopback reports whether a host is this machine.
func IsLoopback(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }
