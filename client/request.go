package client

import (
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/kernelframe/kernelframe/client/internal/statejson"
	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
)

// KeyframeOption is a StreamOption or a FrameOption.
type KeyframeOption interface{ addTo(*pb.PromptStreamRequest) }

// FrameOption applies to one frame: a Pane, a Clock or, for Append and Prepare, an option about its place.
type FrameOption interface {
	KeyframeOption
	forOneFrame()
}

// Pane is text to show after the kernel, with the anchors of the facts to restate beside it.
type Pane struct {
	Title    string
	Body     string
	Restates []string
}

func (Pane) forOneFrame() {}

func (p Pane) addTo(request *pb.PromptStreamRequest) {
	pane := &pb.Pane{Title: statejson.EscapeInvalid(p.Title), Body: statejson.EscapeInvalid(p.Body), Restates: appendEscaped(nil, p.Restates)}
	request.Turn.Panes = append(request.Turn.Panes, pane)
}

// Clock asks for Frame.LandsAt, which is the sum of its fields.
type Clock struct {
	Vantage  time.Time     // when the state was read
	Measured time.Duration // how long the model takes
	Buffer   time.Duration // a margin on top
}

func (Clock) forOneFrame() {}

func (c Clock) addTo(request *pb.PromptStreamRequest) {
	request.Turn.Clock = &pb.Clock{Measured: durationpb.New(c.Measured), Buffer: durationpb.New(c.Buffer)}
	if !c.Vantage.IsZero() { // the server refuses a missing vantage, but would accept the zero time as year 1
		request.Turn.Clock.Vantage = timestamppb.New(c.Vantage)
	}
}

// StreamOption says how a conversation's frames are made. It is sent again on each new stream.
type StreamOption func(*pb.Options)

func (o StreamOption) addTo(request *pb.PromptStreamRequest) { o(request.Turn.Options) }

func wireOptions(options []StreamOption) *pb.Options {
	return newRequest(pb.Action_ACTION_UNSPECIFIED, options).Turn.Options
}

// Policy says whether the model keeps earlier frames. Without it, Prepare does what is cheapest at each turn.
func Policy(policy pb.CachePolicy) StreamOption { return func(o *pb.Options) { o.Policy = policy } }

// Resume takes deltas from the frames in the messages, whichever process or replica wrote them.
// Prepare always does.
func Resume() StreamOption { return func(o *pb.Options) { o.Resume = true } }

// CacheReadPrice tells the checkpointed policy the price of a token read from the provider's cache,
// over the input price.
func CacheReadPrice(ratio float64) StreamOption {
	return func(o *pb.Options) { o.CacheReadPrice = &ratio }
}

// CacheWritePrice is CacheReadPrice for a token written to the cache.
func CacheWritePrice(ratio float64) StreamOption {
	return func(o *pb.Options) { o.CacheWritePrice = &ratio }
}

// Encoding sets the form of deltas.
func Encoding(encoding pb.Encoding) StreamOption {
	return func(o *pb.Options) { o.Encoding = encoding }
}

// Tokenizer sets the vocabulary of the token counts.
func Tokenizer(tokenizer pb.Tokenizer) StreamOption {
	return func(o *pb.Options) { o.Tokenizer = tokenizer }
}

// RefreshAfter sets how many deltas in a row are followed by a keyframe. 0 means never.
func RefreshAfter(deltas uint32) StreamOption {
	return func(o *pb.Options) { o.RefreshAfter = &deltas }
}

// Sections fixes the state's top-level keys and their order. A missing or null one is UNKNOWN.
func Sections(names ...string) StreamOption {
	return func(o *pb.Options) { o.Sections = slices.Clone(names) }
}

// Keys maps the anchors of lists to the fields that identify their rows.
func Keys(idFields map[string]string) StreamOption {
	return func(o *pb.Options) { o.Keys = withEscapedKeys(idFields) }
}

// Omit leaves out what the patterns match. A pattern is an anchor in which * is any one member or
// list element, and ** any number of them. Each use adds to the patterns given before.
func Omit(patterns ...string) StreamOption {
	return func(o *pb.Options) { o.Omit = appendEscaped(o.Omit, patterns) }
}

// Redact shows what the patterns match only as <redacted>. Each use adds to the patterns given before.
func Redact(patterns ...string) StreamOption {
	return func(o *pb.Options) { o.Redact = appendEscaped(o.Redact, patterns) }
}

// Round maps patterns to the decimals that the numbers at or beneath them are rounded to.
func Round(decimals map[string]uint32) StreamOption {
	return func(o *pb.Options) { o.Round = withEscapedKeys(decimals) }
}

func withEscapedKeys[V any](given map[string]V) map[string]V {
	escaped := make(map[string]V, len(given))
	for key, value := range given {
		escaped[statejson.EscapeInvalid(key)] = value
	}
	return escaped
}

func appendEscaped(list, patterns []string) []string {
	for _, pattern := range patterns {
		list = append(list, statejson.EscapeInvalid(pattern))
	}
	return list
}

func newRequest[O KeyframeOption](action pb.Action, options []O) *pb.PromptStreamRequest {
	request := &pb.PromptStreamRequest{Action: action, Turn: &pb.FrameStreamRequest{Options: &pb.Options{}}, Placing: &pb.Placing{}}
	for _, option := range options {
		option.addTo(request)
	}
	return request
}

func newRead() *pb.PromptStreamRequest { return newRequest[FrameOption](pb.Action_ACTION_READ, nil) }

// setState needs the turn's options, so that its errors name nothing that they hide.
func setState(turn *pb.FrameStreamRequest, state any) error {
	if kernel, ok := state.(*pb.Kernel); ok && kernel != nil {
		kernel, err := withValidText(kernel)
		if err != nil {
			return because(ErrState, err)
		}
		turn.State = &pb.FrameStreamRequest_Kernel{Kernel: kernel}
		return nil
	}
	text, err := statejson.Marshal(state, hides(turn.GetOptions()))
	if err != nil {
		return because(ErrState, err)
	}
	turn.State = &pb.FrameStreamRequest_StateJson{StateJson: text}
	return nil
}
