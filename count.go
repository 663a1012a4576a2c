package kernelframe

import (
	"context"

	"github.com/kernelframe/kernelframe/encoder"
	"github.com/kernelframe/kernelframe/internal/tokens"
)

// counting counts the texts of one frame, each once.
type counting struct {
	Tokens
	session *Session
	tally   *tokens.Tally
}

func (c *counting) count(ctx context.Context, text []byte) int {
	n, approximate := c.tally.Count(ctx, text)
	c.Approximate = c.Approximate || approximate
	return n
}

func (c *counting) start(ctx context.Context, complete []byte) {
	if c.KernelFull == 0 {
		c.tally.Start(&c.session.counter, complete)
		c.KernelFull = c.count(ctx, complete)
	}
}

func (c *counting) isCheaper(ctx context.Context, delta, complete []byte) bool {
	c.start(ctx, complete)
	c.KernelSent = c.count(ctx, delta)
	return c.KernelSent < c.KernelFull
}

func (c *counting) finish(ctx context.Context, frame *encoder.Frame) Tokens {
	if c.start(ctx, frame.Complete); frame.Reason != encoder.NoReason {
		c.KernelSent = c.KernelFull
	}
	if c.Text = c.KernelSent; len(frame.Bytes) > len(frame.Block) {
		c.Text = c.count(ctx, frame.Bytes)
	}
	c.tally.Finish()
	return c.Tokens
}
