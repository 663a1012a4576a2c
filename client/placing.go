package client

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/kernelframe/kernelframe/client/internal/history"
	"github.com/kernelframe/kernelframe/client/internal/models"
	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
)

// Provider is the API that a request is for. Append takes one as an option, for messages that do not show their shape.
type Provider string

// The providers.
const (
	Anthropic       Provider = models.Anthropic
	OpenAIChat      Provider = models.OpenAIChat // and every server that speaks Chat Completions
	OpenAIResponses Provider = models.OpenAIResponses
	Gemini          Provider = models.Gemini
	Bedrock         Provider = models.Bedrock // the Converse API
)

func (Provider) forOneFrame()                 {}
func (Provider) addTo(*pb.FrameStreamRequest) {}

// placing is what the caller says about where a frame may go.
type placing struct {
	provider                         Provider
	model                            string
	prefill, allowSystem, allowStale bool
}

type placingOption func(*placing)

func (placingOption) forOneFrame()                 {}
func (placingOption) addTo(*pb.FrameStreamRequest) {}

// Model names the model, for Append, or for a request that has no name for it or only an alias.
func Model(name string) FrameOption { return placingOption(func(p *placing) { p.model = name }) }

// Prefill says that the last assistant message is for the model to continue, so the frame goes before it.
func Prefill() FrameOption { return placingOption(func(p *placing) { p.prefill = true }) }

// AllowSystem lets a frame be a system message where a user message would do harm. The model trusts that
// role more, so allow it only if the state and the panes hold no text of strangers.
func AllowSystem() FrameOption { return placingOption(func(p *placing) { p.allowSystem = true }) }

// AllowStale goes on with no frame where none can be placed. The model then sees older state, or none.
func AllowStale() FrameOption { return placingOption(func(p *placing) { p.allowStale = true }) }

func placingOf(provider Provider, options []FrameOption) (placing, error) {
	p := placing{provider: provider}
	for _, option := range options {
		switch option := option.(type) {
		case Provider:
			p.provider = option
		case placingOption:
			option(&p)
		}
	}
	if p.provider != "" && !slices.Contains(models.Providers, string(p.provider)) {
		return p, because(ErrMessages, fmt.Errorf("unknown provider %q: want one of %q", p.provider, models.Providers))
	}
	return p, nil
}

func (p placing) rules() history.Rules {
	traits := models.TraitsOf(string(p.provider), p.model)
	return history.Rules{Provider: string(p.provider), Traits: traits, NoModel: p.model == "", DropsReasoning: traits.Has(models.DropsReasoning), Prefill: p.prefill}
}

// outcome is what is to become of a frame.
type outcome int

const (
	added      outcome = iota
	needless           // the messages say as much already
	standsKept         // the messages hold this very keyframe
	stale              // it has no safe place, and the caller goes on without it
)

// frameFor gets the frame for a place, and decides what becomes of it. keep makes a transient frame a kept one.
// The caller puts the frame in the messages, and then calls settle.
func (c *Conversation) frameFor(ctx context.Context, deadline time.Time, state any, place history.Place, keep bool, allowed placing, options []FrameOption) (*Frame, outcome, error) {
	frame, err := c.frame(ctx, deadline, state, place.Messages, options)
	if err != nil {
		return nil, 0, err
	}
	frame.Transient = frame.Transient && !keep
	hasPanes := slices.ContainsFunc(options, func(o FrameOption) bool { _, ok := o.(Pane); return ok })
	switch {
	case place.Hazard == "" && !place.Repeats(frame.Text, frame.Transient):
		return frame, added, nil
	case place.Hazard == "" || !hasPanes && c.holdsStateOf(frame, place.Messages):
		if c.ledger.EndsIn(place.Messages, frame.Text) {
			return frame, standsKept, nil
		}
		return frame, needless, nil
	case allowed.allowSystem && place.TakesSystem:
		return frame, added, nil
	case allowed.allowStale:
		c.link.client.warnings.once("stale", "the model is called with stale state, since the frame has no safe place: "+hazards[place.Hazard])
		return frame, stale, nil
	}
	c.discard(frame)
	return nil, 0, &NoSafePlaceError{Reason: string(place.Hazard), takesSystem: place.TakesSystem, noModel: allowed.model == ""}
}

// holdsStateOf reports whether the model sees the frame's state without the frame.
func (c *Conversation) holdsStateOf(frame *Frame, messages history.List) bool {
	if shown, same := c.ledger.Showing(messages, frame.Text); shown {
		return same
	}
	isRefresh := frame.Miss == "" && frame.Digest == c.keptState
	return history.IsEmptyDelta(frame.Text) || isRefresh || c.ledger.EndsIn(messages, frame.Text)
}

// settle records what became of a frame.
func (c *Conversation) settle(frame *Frame, result outcome) {
	switch result {
	case added:
		c.record(frame)
	case standsKept:
		frame.Transient = false
		c.record(frame)
	default:
		c.discard(frame)
	}
	c.stale = result == stale
}

// discard keeps later deltas from building on a frame that the server takes for kept, and that was not placed.
func (c *Conversation) discard(frame *Frame) {
	if !frame.Transient && !history.IsEmptyDelta(frame.Text) {
		c.digest = ""
	}
}
