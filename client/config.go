package client

import (
	"crypto/tls"
	"errors"
	"log/slog"
	"strings"
	"time"

	"google.golang.org/grpc"
)

// Option sets up a Client.
type Option func(*config)

type config struct {
	tls            *tls.Config
	token          *string
	plaintextToken bool
	timeout        time.Duration
	poolSize       int
	poolIdle       time.Duration
	log            *slog.Logger
	dialOptions    []grpc.DialOption
}

// WithTLS encrypts the connection. A nil config trusts the system's roots; set Certificates for mTLS.
func WithTLS(settings *tls.Config) Option {
	if settings == nil {
		settings = &tls.Config{}
	}
	return func(c *config) { c.tls = settings }
}

// WithToken sends a bearer token, less any white space around it. Beyond loopback it needs WithTLS.
func WithToken(token string) Option {
	token = strings.TrimSpace(strings.TrimPrefix(token, "\uFEFF"))
	return func(c *config) { c.token = &token }
}

// WithPlaintextToken lets the token leave this machine without TLS, as when a mesh encrypts the traffic.
func WithPlaintextToken() Option { return func(c *config) { c.plaintextToken = true } }

// WithTimeout limits each call whose context has no deadline. The default is 10 seconds.
func WithTimeout(timeout time.Duration) Option { return func(c *config) { c.timeout = timeout } }

// WithPool sets how many conversations ConversationFor keeps, and how long their streams may be idle.
// The defaults are 256 and 10 minutes.
func WithPool(size int, idle time.Duration) Option {
	return func(c *config) { c.poolSize, c.poolIdle = size, idle }
}

// WithLogger sets where warnings go. The default is slog.Default().
func WithLogger(log *slog.Logger) Option { return func(c *config) { c.log = log } }

// WithDialOptions adds gRPC options, such as interceptors, after the client's own.
func WithDialOptions(options ...grpc.DialOption) Option {
	return func(c *config) { c.dialOptions = append(c.dialOptions, options...) }
}

func newConfig(options []Option) (*config, error) {
	c := &config{timeout: 10 * time.Second, poolSize: 256, poolIdle: 10 * time.Minute, log: slog.Default()}
	for _, option := range options {
		option(c)
	}
	switch {
	case c.timeout <= 0:
		return nil, errors.New("kernelframe: WithTimeout needs a positive time")
	case c.poolSize <= 0 || c.poolIdle <= 0:
		return nil, errors.New("kernelframe: WithPool needs a positive size and idle time")
	case c.log == nil:
		return nil, errors.New("kernelframe: WithLogger needs a logger")
	case c.token != nil && (*c.token == "" || strings.ContainsFunc(*c.token, func(r rune) bool { return r <= ' ' || r > '~' })):
		return nil, errors.New("kernelframe: WithToken needs a token of visible ASCII characters")
	}
	return c, nil
}
