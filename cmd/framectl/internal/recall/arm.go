package recall

import (
	"context"
	"fmt"
	"io"

	"google.golang.org/protobuf/proto"

	"github.com/kernelframe/kernelframe/cmd/framectl/internal/replay"
	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
)

// Arm is one way of showing the same wakes.
type Arm int

// The arms. Full is the one that the others are held to.
const (
	Full Arm = iota
	Fields
	Compact
)

// Arms lists the arms.
var Arms = [...]Arm{Full, Fields, Compact}

func (a Arm) String() string { return [...]string{"full", "fields", "compact"}[a] }

// options keeps what the caller says of the state, and sets how it is framed.
func (a Arm) options(given *pb.Options) *pb.Options {
	options := &pb.Options{
		Sections: given.GetSections(), Keys: given.GetKeys(), Tokenizer: given.GetTokenizer(),
		Policy: pb.CachePolicy_CACHE_POLICY_CONVERSATION_CACHED, Encoding: pb.Encoding_ENCODING_COMPACT,
		RefreshAfter: proto.Uint32(uint32(maxK)),
	}
	switch a {
	case Full:
		options.Policy = pb.CachePolicy_CACHE_POLICY_STATELESS_REDRAW
	case Fields:
		options.Encoding = pb.Encoding_ENCODING_FIELDS
	}
	return options
}

// conversation is what the service made of a stretch of wakes, on a new stream.
type conversation struct {
	legend string
	frames []string
	tokens int
	deltas int // since its last keyframe
}

func (a Arm) frame(ctx context.Context, service pb.FrameServiceClient, wakes []surveyedWake) (*conversation, error) {
	c := &conversation{}
	return c, replay.Run(ctx, service, &heldWakes{wakes}, a.options(wakes[0].request.GetOptions()), func(response *pb.FrameStreamResponse) error {
		c.legend += response.GetLegend()
		c.frames = append(c.frames, response.GetText())
		c.tokens += int(response.GetTokens().GetText())
		if c.deltas++; response.GetKind() == pb.FrameKind_FRAME_KIND_KEYFRAME {
			c.deltas = 0
		}
		return nil
	})
}

// heldWakes is a source of wakes that were read before.
type heldWakes struct{ rest []surveyedWake }

func (h *heldWakes) NextRequest() (*pb.FrameStreamRequest, error) {
	if len(h.rest) == 0 {
		return nil, io.EOF
	}
	next := h.rest[0].request
	h.rest = h.rest[1:]
	return &pb.FrameStreamRequest{State: next.GetState()}, nil
}

func (*heldWakes) Errorf(format string, args ...any) error {
	return fmt.Errorf("framing a conversation of the quiz: "+format, args...)
}
