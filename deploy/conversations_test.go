//go:build deploy

package deploy_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kernelframe/kernelframe/client"
	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/internal/notation"
	"github.com/kernelframe/kernelframe/internal/testing/replica"
	"github.com/kernelframe/kernelframe/testing/servertest"
	"github.com/kernelframe/kernelframe/traces/compose"
)

func (s *site) connect(address string, options ...client.Option) *client.Client {
	s.t.Helper()
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(read(s.t, s.secret("ca.crt"))))
	settings := []client.Option{client.WithTLS(&tls.Config{RootCAs: roots}), client.WithToken(read(s.t, s.secret("token")))}
	if !*long { // the quick form has to pass on a busy machine, and the long one with the default deadline
		settings = append(settings, client.WithTimeout(time.Minute))
	}
	frames, err := client.New(address, append(settings, options...)...)
	must(s.t, err)
	s.t.Cleanup(frames.Close)
	return frames
}

// expectNewStreams opens short streams until the replica has made a frame.
func (s *site) expectNewStreams(frames *client.Client, r *replica.Replica) {
	s.t.Helper()
	eventually(s.t, "a new replica to get streams", func() error {
		_, err := frames.Keyframe(s.t.Context(), `{"visitor":1}`)
		must(s.t, err)
		if s.count(r, "frames_total") == 0 {
			return fmt.Errorf("%s has made no frame", r.GRPC)
		}
		return nil
	})
}

// crowd is conversations that replay traces until stopped, and check every frame as it arrives.
type crowd struct {
	frames           []atomic.Int64 // by conversation
	deltas, reopened atomic.Int64
	stop             func()
}

// startCrowd puts up to 150 conversations on one connection, which is over HAProxy's default limit.
func (s *site) startCrowd(address string, conversations int) *crowd {
	var traces [][]*pb.FrameStreamRequest
	for _, name := range []string{"day", "day.requests", "pat", "book", "ops"} {
		traces = append(traces, servertest.Example(s.t, name))
	}
	clients := []*client.Client{s.connect(address), s.connect(address)}
	ctx, cancel := context.WithCancel(s.t.Context())
	var running sync.WaitGroup
	c := &crowd{frames: make([]atomic.Int64, conversations), stop: func() { cancel(); running.Wait() }}
	s.t.Cleanup(c.stop)
	for i := range conversations {
		running.Go(func() {
			if err := c.converse(ctx, i, clients[i/150].Conversation(), traces[i%len(traces)]); err != nil {
				s.t.Errorf("conversation %d, frame %d: %v", i, c.frames[i].Load()+1, err)
			}
		})
	}
	return c
}

// converse has one composer for all of a conversation's streams, as a model has one context.
func (c *crowd) converse(until context.Context, id int, conversation *client.Conversation, wakes []*pb.FrameStreamRequest) error {
	defer conversation.Close()
	var composer compose.Composer
	var messages []string
	// Each starts at another wake, so that a frame meant for a neighbour would not pass.
	for at := id; until.Err() == nil; at++ {
		wake := wakes[at%len(wakes)]
		var state any = wake.GetStateJson()
		if wake.GetKernel() != nil {
			state = wake.GetKernel()
		}
		frame, err := conversation.Append(context.WithoutCancel(until), state, &messages)
		if err != nil {
			return err
		}
		if err := composer.Add(&pb.FrameStreamResponse{Text: frame.Text, Digest: frame.Digest, FormatVersion: notation.Version}); err != nil {
			return err
		}
		if err := compose.SameState(composer.Kernel(), wake); err != nil {
			return err
		}
		if frame.IsDelta {
			c.deltas.Add(1)
		} else {
			messages = []string{frame.Text}
		}
		if c.frames[id].Add(1) > 1 && frame.Reason == "open" {
			c.reopened.Add(1)
		}
		time.Sleep(time.Duration(id%10) * 20 * time.Millisecond) // faults should find some busy and some quiet
	}
	return nil
}

// awaitFrames waits until every conversation has had a frame that it asked for after this call.
func (s *site) awaitFrames(c *crowd) {
	s.t.Helper()
	wanted := make([]int64, len(c.frames))
	for i := range wanted {
		wanted[i] = c.frames[i].Load() + 2
	}
	eventually(s.t, "every conversation to go on", func() error {
		for i := range wanted {
			if c.frames[i].Load() < wanted[i] {
				return fmt.Errorf("conversation %d is stuck", i)
			}
		}
		return nil
	})
}

func (c *crowd) total() (frames int64) {
	for i := range c.frames {
		frames += c.frames[i].Load()
	}
	return frames
}
