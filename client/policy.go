package client

import (
	"context"

	"google.golang.org/protobuf/proto"

	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
)

const (
	redraw       = pb.CachePolicy_CACHE_POLICY_STATELESS_REDRAW
	checkpointed = pb.CachePolicy_CACHE_POLICY_CHECKPOINTED
)

// policyFor returns the policy in effect for a call. keep says that no frame may vanish from the history,
// and unseen that the provider may drop or keep messages without the client seeing it.
func (c *Conversation) policyFor(keep, unseen bool) pb.CachePolicy {
	switch chosen := c.options.GetPolicy(); {
	case unseen || c.truncated.Load():
		return redraw
	case keep && chosen == checkpointed:
		return pb.CachePolicy_CACHE_POLICY_UNSPECIFIED
	default:
		return chosen
	}
}

// setPolicy ends the stream if it has another policy, since a stream's options are fixed.
func (c *Conversation) setPolicy(policy pb.CachePolicy) {
	if policy == c.inEffect.GetPolicy() {
		return
	}
	c.inEffect = proto.CloneOf(c.options)
	c.inEffect.Policy = policy
	if open := c.link.detach(); open != nil {
		go open.close(context.Background())
	}
}

func (c *Conversation) redraws() bool { return c.inEffect.GetPolicy() == redraw }
