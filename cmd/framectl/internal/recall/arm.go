package recall

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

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
	Checkpointed
)

var armTable = [...]struct {
	name     string
	policy   pb.CachePolicy
	encoding pb.Encoding
}{
	Full:         {"full", pb.CachePolicy_CACHE_POLICY_STATELESS_REDRAW, pb.Encoding_ENCODING_COMPACT},
	Fields:       {"fields", pb.CachePolicy_CACHE_POLICY_CONVERSATION_CACHED, pb.Encoding_ENCODING_FIELDS},
	Compact:      {"compact", pb.CachePolicy_CACHE_POLICY_CONVERSATION_CACHED, pb.Encoding_ENCODING_COMPACT},
	Checkpointed: {"checkpointed", pb.CachePolicy_CACHE_POLICY_CHECKPOINTED, pb.Encoding_ENCODING_COMPACT},
}

func (a Arm) String() string { return armTable[a].name }

func armNames() (names []string) {
	for _, arm := range armTable {
		names = append(names, arm.name)
	}
	return names
}

// armsNamed returns the named arms, with Full first, or all of them if none is named.
func armsNamed(names []string) (arms []Arm, err error) {
	all := armNames()
	if len(names) == 0 {
		names = all
	}
	for _, name := range names {
		if !slices.Contains(all, name) {
			return nil, fmt.Errorf("--arms: %q is not one of %s", name, strings.Join(all, ", "))
		}
		arms = append(arms, Arm(slices.Index(all, name)))
	}
	if arms = slices.Compact(slices.Sorted(slices.Values(arms))); arms[0] != Full || len(arms) < 2 {
		return nil, errors.New("--arms needs full, and at least one arm to compare with it")
	}
	return arms, nil
}

// options keeps what the caller says of the state and of prices, and sets how the state is framed.
func (a Arm) options(given *pb.Options) *pb.Options {
	options := &pb.Options{
		Sections: given.GetSections(), Keys: given.GetKeys(), Tokenizer: given.GetTokenizer(),
		Omit: given.GetOmit(), Redact: given.GetRedact(), Round: given.GetRound(),
		Policy: armTable[a].policy, Encoding: armTable[a].encoding, RefreshAfter: proto.Uint32(uint32(maxK)),
	}
	if given != nil {
		options.CacheReadPrice, options.CacheWritePrice = given.CacheReadPrice, given.CacheWritePrice
	}
	return options
}

// conversation is a stretch of wakes on a new stream, as a model sees it after the last of them.
type conversation struct {
	legend  string
	frames  []string    // for each wake, or "" if its frame has vanished
	kinds   []frameKind // for each wake
	replies []string
	tokens  int // of the frames
}

type frameKind struct{ keyframe, transient bool }

func (a Arm) frame(ctx context.Context, service pb.FrameServiceClient, wakes []surveyedWake) (*conversation, error) {
	c := &conversation{}
	var states replay.Wakes
	for _, wake := range wakes {
		states = append(states, &pb.FrameStreamRequest{State: wake.request.GetState()})
	}
	err := replay.Run(ctx, service, &states, a.options(wakes[0].request.GetOptions()), func(response *pb.FrameStreamResponse) error {
		kind := frameKind{response.GetKind() == pb.FrameKind_FRAME_KIND_KEYFRAME, response.GetTransient()}
		if a == Compact && len(c.frames) > 0 && kind.keyframe {
			return errors.New("the compact arm has a keyframe inside a conversation, so k would be wrong")
		}
		c.legend, c.kinds = c.legend+response.GetLegend(), append(c.kinds, kind)
		if kind.transient && len(c.frames) < len(wakes)-1 {
			c.frames = append(c.frames, "")
			return nil
		}
		c.frames = append(c.frames, response.GetText())
		c.tokens += int(response.GetTokens().GetText())
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("framing a conversation of the quiz: %w", err)
	}
	return c, nil
}
