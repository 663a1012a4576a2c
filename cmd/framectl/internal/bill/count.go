package bill

import (
	"context"

	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/internal/tokens"
)

// labelTokens is the line that tells a model what the JSON is.
const labelTokens = 9

// counter counts what the service does not: the legend, and the state as JSON.
type counter struct{ tokens.Counter }

func (c *counter) use(tokenizer pb.Tokenizer) error {
	load := tokens.CL100K
	if tokenizer == pb.Tokenizer_TOKENIZER_O200K {
		load = tokens.O200K
	}
	vocabulary, err := load()
	if vocabulary != c.Vocabulary {
		c.Counter = tokens.Counter{Vocabulary: vocabulary}
	}
	return err
}

func (c *counter) text(ctx context.Context, text []byte) int {
	count, _ := c.Count(ctx, text)
	return count
}
