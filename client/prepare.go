package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"time"

	"github.com/kernelframe/kernelframe/client/internal/history"
	"github.com/kernelframe/kernelframe/client/internal/models"
	"github.com/kernelframe/kernelframe/client/internal/outgoing"
	"github.com/kernelframe/kernelframe/client/internal/wire"
)

// Turn is one call of the model, ready to send.
type Turn[R any] struct {
	Request R // a shallow copy of the request, with the legend, the cache markers and any transient frame
	Frame   *Frame
	Stale   bool        // AllowStale let the turn go on without its frame
	Header  http.Header // what Request needs, if you send it yourself; an SDK's request carries it already

	conversation *Conversation
	provider     Provider
	frameTokens  int  // of the frames in Request
	messages     int  // in the history
	isDelta      bool // Request has no new keyframe
}

// Prepare gets the frame for state, and returns the request to send. request points to the provider SDK's own
// struct, or to a map of the request's body. A kept frame is added to its list of messages, and nothing else in
// it changes. After an error it is unchanged. Prepare is a function because a method cannot have a type parameter.
func Prepare[R any](ctx context.Context, c *Conversation, state any, request *R, provider Provider, options ...FrameOption) (*Turn[R], error) {
	turn := &Turn[R]{conversation: c}
	_, err := c.withLock(ctx, func(deadline time.Time) (*Frame, error) {
		if request == nil || reflect.TypeFor[R]().Kind() == reflect.Pointer {
			return nil, because(ErrMessages, fmt.Errorf("want a pointer to a request's struct or map, got %T, or nil", request))
		}
		p, err := c.startPreparing(wire.Of(*request), provider, options)
		if err != nil {
			return nil, err
		}
		frame, result, err := c.frameFor(ctx, deadline, state, p.place, p.keep, p.allowed, options)
		if err != nil {
			return nil, err
		}
		kept, sent, err := p.build(frame, result, *c.link.client.legend.Load(), c.redraws() || c.inEffect.GetPolicy() == checkpointed)
		if err == nil && sent.AddBeta() {
			turn.Header = http.Header{}
			turn.Header.Set(outgoing.BetaHeader, outgoing.ClearAtBeta)
		}
		if err == nil {
			err = assign(&turn.Request, sent.Body)
		}
		if err == nil {
			err = storeHistory(request, sent.HistoryField(), kept)
		}
		if err != nil {
			c.discard(frame)
			return nil, because(ErrMessages, err)
		}
		c.settle(frame, result)
		turn.Frame, turn.Stale, turn.provider = frame, result == stale, p.allowed.provider
		turn.messages, turn.isDelta = kept.Len(), frame.IsDelta || result == needless || result == stale
		if frame.Miss == "" || result == added && !frame.Transient {
			turn.frameTokens = c.keptTokens
		}
		if result == added && frame.Transient {
			turn.frameTokens += frame.Tokens.KernelSent
		}
		return frame, nil
	})
	if err != nil {
		return nil, err
	}
	return turn, nil
}

// preparing is what Prepare knows before it has the frame.
type preparing struct {
	request outgoing.Request
	allowed placing
	rules   history.Rules
	place   history.Place
	keep    bool // no frame may vanish
}

func (c *Conversation) startPreparing(body wire.Value, provider Provider, options []FrameOption) (*preparing, error) {
	allowed, err := placingOf(provider, options)
	if err != nil {
		return nil, err
	} else if allowed.provider == "" {
		return nil, because(ErrMessages, errors.New("no provider is given"))
	}
	request := outgoing.Request{Provider: string(allowed.provider), Body: body}
	list, ok := history.ListIn(request.Messages())
	if !ok {
		return nil, because(ErrMessages, fmt.Errorf("a request for %s needs a list in %q, where frames can be kept", allowed.provider, request.HistoryField()))
	}
	allowed.model = cmp.Or(allowed.model, request.Model())
	rules := allowed.rules()
	binds := rules.Traits.Has(models.Binds)
	rules.DropsReasoning = request.DropsReasoning(rules.Traits)
	rules.Prefill = rules.Prefill || request.ContinuesLastMessage()
	rules.Unseen, rules.AlwaysOpens = request.HasUnseenHistory(), true
	rules.ClearAt = binds && allowed.allowSystem && allowed.provider == Anthropic && rules.Traits.Has(models.ClearAt) && list.TakesClearAt()
	place, err := c.ledger.PlaceIn(c.ledger.WithoutUnanswered(list), rules)
	if err != nil {
		return nil, because(ErrMessages, err)
	}
	keep := binds && !rules.ClearAt
	c.setPolicy(c.policyFor(keep, rules.Unseen || request.MayBeTruncated()))
	return &preparing{request, allowed, rules, place, keep}, nil
}

// build returns the messages to keep, and the request to send.
func (p *preparing) build(frame *Frame, result outcome, legend string, policyHasTransients bool) (kept history.List, sent *outgoing.Request, err error) {
	place, transient := p.place, result == added && frame.Transient
	if result != added {
		place.At = place.End
	} else if transient {
		place, err = place.Open()
	}
	stored := result == added && (!transient || p.rules.ClearAt)
	if stored && err == nil {
		place, err = place.Add(frame.Text, transient)
	}
	if err != nil {
		return kept, nil, err
	}
	kept, sent = place.Messages, &p.request
	sent.SetMessages(kept.Value().Splice(0, 0)) // a copy, so that appending to either list leaves the other alone
	if err := sent.AddLegend(legend); err != nil {
		return kept, nil, err
	}
	shift := sent.Messages().Slice().Len() - kept.Len() // the legend may be a message of its own
	place.At, place.End = place.At+shift, place.End+shift
	sent.Mark(p.rules.Traits, place.At, transient, policyHasTransients)
	if transient && !stored {
		place.Messages, _ = history.ListIn(sent.Messages())
		if place, err = place.Add(frame.Text, true); err != nil {
			return kept, nil, err
		}
		sent.SetMessages(place.Messages.Value())
	}
	return kept, sent, nil
}

func assign[R any](target *R, value wire.Value) error {
	fitted, err := value.As(reflect.TypeFor[R]())
	if errors.Is(err, wire.ErrNoAdapter) {
		return err
	} else if err != nil {
		return fmt.Errorf("the request needs the legend and its cache markers, but %w; use the SDK's own type, or a map", err)
	}
	reflect.ValueOf(target).Elem().Set(fitted)
	return nil
}

// storeHistory writes to a map in place, since the caller may hold it under another name too.
func storeHistory[R any](request *R, field string, kept history.List) error {
	if body, ok := any(*request).(wire.Object); ok {
		body[field] = kept.Value().Interface()
		return nil
	}
	return assign(request, wire.Of(*request).With(field, kept.Value()))
}
