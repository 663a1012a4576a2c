package client

import (
	"context"
	"time"

	"github.com/kernelframe/kernelframe/client/internal/history"
	"github.com/kernelframe/kernelframe/client/internal/models"
)

// Append gets the frame for state and adds it to the slice that messages points to, where the provider
// accepts it: as a string after strings, and otherwise in a user message of the slice's own type.
// It takes out the transient frame that it added last time, and adds no empty delta straight after a frame.
// It refuses to come between a tool call and its result. After an error the slice is unchanged.
func (c *Conversation) Append(ctx context.Context, state, messages any, options ...FrameOption) (*Frame, error) {
	return c.withLock(ctx, func(deadline time.Time) (*Frame, error) {
		list, store, err := history.Target(messages)
		if err != nil {
			return nil, because(ErrMessages, err)
		}
		allowed, err := placingOf("", options)
		if err != nil {
			return nil, err
		}
		if allowed.provider == "" {
			allowed.provider = Provider(c.ledger.ShapeOf(list))
		}
		rules := allowed.rules()
		keep := c.bound || rules.Traits.Has(models.Binds)
		if !keep {
			if c.policyFor(false, false) == redraw {
				list, c.bound = c.ledger.WithoutFrames(list, rules)
			} else {
				list, c.bound = c.ledger.WithoutTransient(list, c.appended, rules)
			}
			keep = c.bound
		}
		place, err := c.ledger.PlaceIn(list, rules)
		if err != nil {
			return nil, because(ErrMessages, err)
		}
		c.setPolicy(c.policyFor(keep, false))
		frame, result, err := c.frameFor(ctx, deadline, state, place, keep, allowed, options)
		if err != nil {
			return nil, err
		}
		if result == added && frame.Transient {
			place, err = place.Open()
		}
		if result == added && err == nil {
			place, err = place.Add(frame.Text, frame.Transient)
		}
		if err != nil {
			c.discard(frame)
			return nil, because(ErrMessages, err)
		}
		store(place.Messages)
		c.settle(frame, result)
		c.appended = c.transient
		return frame, nil
	})
}
