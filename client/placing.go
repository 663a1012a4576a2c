package client

import pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"

// Provider is the API that a request is for. Append takes one as an option, for messages that do not show their shape.
type Provider string

// The providers.
const (
	Anthropic       Provider = "anthropic"
	OpenAIChat      Provider = "openai-chat" // and every server that speaks Chat Completions
	OpenAIResponses Provider = "openai-responses"
	Gemini          Provider = "gemini"
	Bedrock         Provider = "bedrock" // the Converse API
)

func (Provider) forOneFrame()                            {}
func (p Provider) addTo(request *pb.PromptStreamRequest) { request.Provider = string(p) }

type placingOption func(*pb.Placing)

func (placingOption) forOneFrame()                            {}
func (o placingOption) addTo(request *pb.PromptStreamRequest) { o(request.Placing) }

// Model names the model, for Append, or for a request that has no name for it or only an alias.
func Model(name string) FrameOption { return placingOption(func(p *pb.Placing) { p.Model = name }) }

// Prefill says that the last assistant message is for the model to continue, so the frame goes before it.
func Prefill() FrameOption { return placingOption(func(p *pb.Placing) { p.Prefill = true }) }

// AllowSystem lets a frame be a system message where a user message would do harm. The model trusts that
// role more, so allow it only if the state and the panes hold no text of strangers.
func AllowSystem() FrameOption { return placingOption(func(p *pb.Placing) { p.AllowSystem = true }) }

// AllowStale goes on with no frame where none can be placed. The model then sees older state, or none.
func AllowStale() FrameOption { return placingOption(func(p *pb.Placing) { p.AllowStale = true }) }

// NoMarkers has Prepare set no cache markers.
func NoMarkers() FrameOption { return placingOption(func(p *pb.Placing) { p.NoMarkers = true }) }
