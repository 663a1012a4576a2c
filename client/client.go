// Package client gets frames from a kernelframe service, and works out from the messages about to be
// sent whether the model still holds what a delta would build on.
//
//	frames, err := client.New("127.0.0.1:50051") // or local.New(), with no server to run
//	conversation := frames.Conversation()
//	// Before each model call:
//	turn, err := client.Prepare(ctx, conversation, state, &request, client.Anthropic)
//
// A Client and its Conversations are safe for concurrent use.
package client

import (
	"context"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"

	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
)

// Client carries any number of conversations on one connection to each replica.
type Client struct {
	conn     *grpc.ClientConn
	service  pb.FrameServiceClient
	timeout  time.Duration
	warnings *warnings
	pool     *pool
	legend   atomic.Pointer[string]

	alive context.Context // the parent of every stream
	end   context.CancelFunc
}

// New returns a client for addr: host:port, several of those with commas between, or a gRPC target.
// New streams are spread over all the addresses that it stands for. Nothing connects until the first call.
func New(addr string, options ...Option) (*Client, error) {
	config, err := newConfig(options)
	if err != nil {
		return nil, err
	}
	conn, err := dial(addr, config)
	if err != nil {
		return nil, err
	}
	c := &Client{conn: conn, service: pb.NewFrameServiceClient(conn), timeout: config.timeout, pool: newPool(config.poolSize)}
	c.warnings = &warnings{log: config.log, misses: map[cause]int{}}
	c.alive, c.end = context.WithCancel(context.Background())
	go c.pool.closeIdleStreams(c.alive, config.poolIdle)
	return c, nil
}

// Conversation starts a conversation, which keeps its stream until it is closed.
func (c *Client) Conversation(options ...StreamOption) *Conversation {
	return c.start(wireOptions(options))
}

func (c *Client) start(options *pb.Options) *Conversation {
	return &Conversation{link: link{client: c}, lock: make(chan struct{}, 1), options: options, inEffect: options}
}

// ConversationFor returns the pool's conversation for id, and starts it with options if there is none.
// Other options replace the id's, and start it afresh; giving none keeps them.
// It needs no closing: the pool closes idle streams, and forgets the least recently used. It never
// forgets options that have Omit or Redact.
func (c *Client) ConversationFor(id string, options ...StreamOption) *Conversation {
	if len(options) == 0 {
		return c.pool.get(id, nil, c.start)
	}
	return c.pool.get(id, wireOptions(options), c.start)
}

// Keyframe returns one complete frame, for a caller that keeps no frames in its history.
// It is transient, whatever Policy says: send it last, and do not store it.
func (c *Client) Keyframe(ctx context.Context, state any, options ...KeyframeOption) (*Frame, error) {
	request, err := newRequest(state, options, nil)
	if err != nil {
		return nil, err
	}
	Policy(redraw).addTo(request)
	once := link{client: c}
	defer func() { once.detach().close(ctx) }()
	response, err := once.exchange(ctx, c.deadline(ctx), request, request.GetOptions(), &claim{})
	if err != nil {
		return nil, err
	}
	return newFrame(response, ""), nil
}

// Legend returns the note on the notation that belongs in the system prompt.
func (c *Client) Legend(ctx context.Context) (string, error) {
	if c.legend.Load() == nil {
		if _, err := c.Keyframe(ctx, "{}"); err != nil {
			return "", err
		}
	}
	return *c.legend.Load(), nil
}

// Close ends every stream and the connections. Calls in flight, and later ones, return ErrClosed.
func (c *Client) Close() {
	c.end()
	_ = c.conn.Close() // it fails only when called twice
}

func (c *Client) deadline(ctx context.Context) time.Time {
	if deadline, ok := ctx.Deadline(); ok {
		return deadline
	}
	return time.Now().Add(c.timeout)
}
