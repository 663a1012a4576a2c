// Package client puts an agent's state in its requests to a model, as frames from a kernelframe service.
//
//	frames, err := client.New("127.0.0.1:50051") // or local.New(), with no server to run
//	conversation := frames.Conversation()
//	// Before each model call:
//	turn, err := client.Prepare(ctx, conversation, state, &request, client.Anthropic)
//	// Send turn.Request, and then:
//	turn.Observe(response)
//
// A Client and its Conversations are safe for concurrent use.
package client

import (
	"context"
	"reflect"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
	"google.golang.org/grpc"

	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
)

// Client carries any number of conversations on one connection to each replica.
type Client struct {
	conn     *grpc.ClientConn
	service  pb.FrameServiceClient
	timeout  time.Duration
	warnings warnings
	pool     pool
	account  account
	legend   atomic.Pointer[string]
	closed   atomic.Bool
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
	return &Client{
		conn: conn, service: pb.NewFrameServiceClient(conn), timeout: config.timeout,
		warnings: warnings{log: config.log, seen: map[string]uint64{}},
		pool:     pool{size: config.poolSize, idle: config.poolIdle, byID: map[string]*Conversation{}, hiding: map[string]*pb.Options{}},
		account:  account{carrier: semaphore.NewWeighted(1)},
	}, nil
}

// Conversation starts a conversation, which keeps its stream until it is closed.
func (c *Client) Conversation(options ...StreamOption) *Conversation {
	return c.start(wireOptions(options))
}

func (c *Client) start(options *pb.Options) *Conversation {
	return &Conversation{link: link{client: c, options: options}, lock: semaphore.NewWeighted(1)}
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
	request := newRequest(pb.Action_ACTION_FRAME, options)
	request.Turn.Options.Policy = pb.CachePolicy_CACHE_POLICY_STATELESS_REDRAW
	if err := setState(request.Turn, state); err != nil {
		return nil, err
	}
	response, err := c.once(ctx, request)
	if err != nil {
		return nil, err
	}
	return newFrame(response), nil
}

// once sends a request with no messages, on a stream of its own.
func (c *Client) once(ctx context.Context, request *pb.PromptStreamRequest) (*pb.PromptStreamResponse, error) {
	ctx, cancel := c.bound(ctx)
	defer cancel()
	own := link{client: c, options: request.Turn.Options}
	defer func() { own.detach().close(ctx) }()
	return own.exchange(ctx, request, reflect.ValueOf([]any{}))
}

// Legend returns the note on the notation that belongs in the system prompt.
func (c *Client) Legend(ctx context.Context) (string, error) {
	if c.legend.Load() == nil {
		if _, err := c.once(ctx, newRead()); err != nil {
			return "", err
		}
	}
	return *c.legend.Load(), nil
}

// Close ends every stream and the connections. Calls in flight, and later ones, return ErrClosed.
// It first gives the server a moment to count the turns that were observed last.
func (c *Client) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	_, _ = c.Savings(ctx)
	c.closed.Store(true)
	_ = c.conn.Close() // it fails only when called twice
	c.pool.clear()
}

// bound gives a call the client's timeout, unless it has a deadline of its own.
func (c *Client) bound(ctx context.Context) (context.Context, context.CancelFunc) {
	if _, ok := ctx.Deadline(); ok {
		return ctx, func() {}
	}
	return context.WithTimeout(ctx, c.timeout)
}
