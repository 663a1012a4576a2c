package bill

import (
	"context"

	"github.com/go-json-experiment/json/jsontext"

	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/internal/tokens"
	"github.com/kernelframe/kernelframe/traces"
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

// minified returns a turn's state as JSON with no white space and no needless escapes.
func minified(request *pb.FrameStreamRequest) (_ []byte, err error) {
	state := request.GetStateJson()
	if typed := request.GetKernel(); typed != nil {
		if state, err = traces.KernelAsJSON(typed); err != nil {
			return nil, err
		}
	}
	value := jsontext.Value(state)
	// Keys that differ only in half of a surrogate pair would be taken for duplicates.
	err = value.Format(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	return value, err
}
