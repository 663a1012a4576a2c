package kernelframe

import (
	"context"

	"github.com/kernelframe/kernelframe/encoder"
	"github.com/kernelframe/kernelframe/internal/tokens"
)

// counting counts the texts of one frame, each once.
type counting struct {
	Tokens
	counter *tokens.Counter
}

func (c *counting) count(ctx context.Context, text []byte) int {
	n, approximate := c.counter.Count(ctx, text)
	c.Approximate = c.Approximate || approximate
	return n
}

func (c *counting) isCheaper(ctx context.Context, delta, complete []byte) bool {
	c.KernelFull, c.KernelSent = c.count(ctx, complete), c.count(ctx, delta)
	return c.KernelSent < c.KernelFull
}

func (c *counting) finish(ctx context.Context, frame *encoder.Frame) Tokens {
	if c.KernelFull == 0 {
		c.KernelFull = c.count(ctx, frame.Complete)
	}
	if frame.Reason != encoder.NoReason {
		c.KernelSent = c.KernelFull
	}
	if c.Text = c.KernelSent; len(frame.Bytes) > len(frame.Block) {
		c.Text = c.count(ctx, frame.Bytes)
	}
	return c.Tokens
}
