// Package prompt puts an agent's state into the request that goes to a model's provider. It knows the five
// providers' shapes, where each model accepts a frame, how its cache is marked and priced, and which frames are
// cheapest to send. It does no I/O.
package prompt

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/kernelframe/kernelframe"
	"github.com/kernelframe/kernelframe/kernel"
)

// Provider is the API that a request is for.
type Provider string

// The providers.
const (
	Anthropic       Provider = "anthropic"
	OpenAIChat      Provider = "openai-chat" // and every server that speaks Chat Completions
	OpenAIResponses Provider = "openai-responses"
	Gemini          Provider = "gemini"
	Bedrock         Provider = "bedrock" // the Converse API
)

var providers = []Provider{Anthropic, OpenAIChat, OpenAIResponses, Gemini, Bedrock}

// History names the field of a request that has its messages.
func (p Provider) History() string {
	switch p {
	case OpenAIResponses:
		return "input"
	case Gemini:
		return "contents"
	}
	return "messages"
}

// Auto, as a conversation's policy, chooses whatever is cheapest at each turn. It is Prepare's default.
const Auto = kernelframe.Checkpointed + 1

// Conversation prepares the requests of one thread of messages. The zero Conversation is ready to use. It is
// for one goroutine at a time, and must not be copied after its first turn.
type Conversation struct {
	Options kernelframe.Options
	Limits  kernelframe.Limits
	// Memory is what has been learnt of the thread's pace, model and cache. Carry it over to a new Conversation
	// for the same thread if you can. Without it frames are as right, but may be dearer.
	Memory Memory

	session  kernelframe.Session
	reader   reader
	messages []*message
	settings *settings
	model    model
	issued   map[uint64]bool // the kept blocks since the last keyframe
	unseen   unseen
}

// Call is one turn.
type Call struct {
	// Wake has the state and the panes. Its Transcript and Holds are taken from the messages.
	kernelframe.Wake
	Provider Provider
	// Request is the provider's request, or its SDK's arguments, as a JSON object. If it has no list of messages,
	// the list is the one that was last given to Read.
	Request []byte
	// Time is when the turn takes place. The zero Time is now.
	Time time.Time
	Placing
}

// Placing is what a request cannot show by itself.
type Placing struct {
	Model       string // where the request has no name for it, or only an alias
	Prefill     bool   // the last assistant message is for the model to continue
	AllowSystem bool   // a frame may be a system message where a user message would do harm
	AllowStale  bool   // go on with no frame where there is no safe place for one
	NoMarkers   bool
	NoLegend    bool
	NoResume    bool  // take a delta only from frames that this Conversation wrote
	NoClearAt   bool  // the caller's list cannot hold Anthropic's system message with clear_at
	PythonSDK   bool  // spell and place new fields as Python's SDKs want them
	Unbound     []int // messages whose thinking followed frames that are now lost
}

// Turn is a frame, and the edits that put it in a request.
type Turn struct {
	Frame kernelframe.Frame
	// Keep edits the caller's list of messages. The copy to send is that list less LeaveOut, with Send applied to
	// the whole request. Apply does all three.
	Keep     []Edit
	LeaveOut []int
	Send     []Edit
	Betas    []string // for the anthropic-beta header
	Stale    bool     // AllowStale let the request go without the frame
	MayBind  bool     // the request suits a model that binds its thinking. If not, such a model may refuse the reply's
	Miss     Miss
	Holding  []int // the messages, after Keep, whose frames the model needs
	Warnings []Warning

	provider Provider
}

// Refusal says why a request or its messages cannot take a frame. The Conversation can be used again.
type Refusal struct {
	Hazard  Hazard // if there is no safe place
	Message string
}

func (r *Refusal) Error() string { return r.Message }

func refuse(format string, values ...any) error {
	return &Refusal{Message: fmt.Sprintf(format, values...)}
}

// Prepare returns the edits that give a request the state, the legend and the cache markers. After an error, do
// not call the model: it would act on the last state that it saw.
func (c *Conversation) Prepare(ctx context.Context, call Call) (*Turn, error) {
	if call.Provider == "" {
		return nil, refuse("no provider is given: want one of %q", providers)
	}
	if err := c.readRequest(&call); err != nil {
		return nil, err
	}
	return c.take(ctx, call, c.settings, (*work).prepare)
}

// Append returns the edits that add the frame to the end of the messages that were last given to Read, and that
// take out the transient frame which it added before. It adds no legend and no markers.
func (c *Conversation) Append(ctx context.Context, call Call) (*Turn, error) {
	call.Provider = cmp.Or(call.Provider, shapeOf(c.messages))
	return c.take(ctx, call, &settings{}, (*work).append)
}

// Frame returns only the frame, for the messages that were last given to Read.
func (c *Conversation) Frame(ctx context.Context, call Call) (*Turn, error) {
	return c.take(ctx, call, &settings{}, func(w *work, ctx context.Context) error {
		w.canVanish = true
		return w.makeFrame(ctx, w.chooseByPolicy)
	})
}

// Footprint returns what the conversation keeps between turns.
func (c *Conversation) Footprint() kernelframe.Footprint {
	kept := c.session.Footprint()
	kept.Bytes += 32*len(c.issued) + 8*cap(c.messages)
	for _, m := range c.messages {
		kept.Bytes += m.bytes
	}
	if c.settings != nil {
		kept.Bytes += c.settings.bytes
	}
	return kept
}

// work is one call in progress. Nothing of it reaches the conversation's memory unless the call succeeds.
type work struct {
	Turn
	c        *Conversation
	call     Call
	settings *settings
	model    model
	memory   Memory
	policy   kernelframe.Policy
	resume   bool
	kept     list // the caller's messages
	held     transcript
	chain    chain // what the provider keeps, if that is proven
	history  history
	outlook  outlook
	unbound  map[*message]bool

	plans          bool // the policy is auto
	canVanish      bool // a frame may be sent and not stored
	clearAt        bool // it is stored after all, for Anthropic to clear
	canLeaveOut    bool // nothing is bound to the stored frames
	redraws        bool // only a keyframe will do
	replacesFrames bool // the stored frames are left out from this turn on
	startsAfresh   bool // and so is the thinking that followed them
	isUnchanged    bool // the state is that of the kept frames
}

// take checks a call, and has act do its work.
func (c *Conversation) take(ctx context.Context, call Call, s *settings, act func(*work, context.Context) error) (*Turn, error) {
	if call.Provider != "" && !slices.Contains(providers, call.Provider) {
		return nil, refuse("unknown provider %q: want one of %q", call.Provider, providers)
	}
	policy := c.Options.Policy
	if policy < 0 || policy > Auto {
		return nil, &kernel.InputError{Place: "options.policy", Problem: fmt.Sprint("unknown value ", int(policy))}
	}
	call.Time = cmp.Or(call.Time, time.Now())
	w := &work{c: c, call: call, settings: s, memory: c.Memory, policy: policy, resume: c.Options.Resume || policy == Auto, unbound: map[*message]bool{}}
	w.provider, w.kept = call.Provider, list{provider: call.Provider, messages: slices.Clone(c.messages), reader: &c.reader}
	w.findModel()
	w.outlook = outlook{Prices: w.model.prices(c.Options), turnsLeft: usualRun}
	if err := act(w, ctx); err != nil {
		return &Turn{Frame: kernelframe.Frame{Trips: w.Frame.Trips}}, err
	}
	w.Keep, w.Holding, w.MayBind = w.kept.edits, scan(w.kept.messages).holding, w.model.mayBind
	if c.Memory, c.unseen = w.memory, (unseen{}); w.chain.Digest != "" && !w.Stale {
		c.unseen = unseen{w.Frame.Digest, hashOfMarks(w.kept.messages)}
	}
	return &w.Turn, nil
}
