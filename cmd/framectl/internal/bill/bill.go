// Package bill works out the input tokens that a run is billed for under each way of showing the kernel.
package bill

import (
	"errors"
	"math"

	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
)

// Terms are the provider's prices, as multiples of the input price, and the shape of the prompt.
type Terms struct {
	CacheRead    float64 `default:"0.1" help:"The price of a token read from the cache, over the input price."`
	CacheWrite   float64 `default:"1.25" help:"The price of a token written to the cache, over the input price."`
	CacheMin     int     `default:"1024" help:"The shortest prefix that is cached, in tokens."`
	PromptTokens int     `default:"2000" help:"The rest of the prompt: system prompt, legend and tools."`
	TurnTokens   int     `default:"0" help:"Replies and tool results that each wake adds to the history."`
	CompactEvery int     `default:"0" help:"Compact the history after every so many wakes; 0 for never."`
}

// Check refuses terms that make no bill.
func (t Terms) Check() error {
	const most = 1e9
	for _, value := range []float64{t.CacheRead, t.CacheWrite, float64(t.CacheMin), float64(t.PromptTokens), float64(t.TurnTokens), float64(t.CompactEvery)} {
		if math.IsNaN(value) || value < 0 || value > most {
			return errors.New("the bill's prices and sizes must be from 0 to 1000000000")
		}
	}
	return nil
}

// Compacts reports whether the history is compacted just before a wake. Wakes count from 1.
func (t Terms) Compacts(wake int) bool {
	return t.CompactEvery > 0 && wake > 1 && (wake-1)%t.CompactEvery == 0
}

// Policy is one way of showing the kernel, and its bill so far.
type Policy struct {
	Name, About string
	// Totals has the bill up to and including each wake.
	Totals []float64

	deltas, keepsTurns, keepsFrames, caches bool
	history, cached                         int // tokens
}

// Total returns the whole run's bill.
func (p *Policy) Total() float64 {
	if len(p.Totals) == 0 {
		return 0
	}
	return p.Totals[len(p.Totals)-1]
}

// Bill adds up a run.
type Bill struct {
	Terms
	Policies []*Policy
	// Leads has each wake at which another policy became the cheapest so far.
	Leads []Lead
	// redrawn is set if the stream itself was stateless, and so had no deltas to bill.
	redrawn bool
}

// Lead is a policy that is the cheapest from a wake on.
type Lead struct {
	*Policy
	From int
}

// New returns the bill of no wakes.
func New(terms Terms) *Bill {
	return &Bill{Terms: terms, Policies: []*Policy{
		{Name: "stateless-redraw", About: "the full kernel; no history, no cache"},
		{Name: "conversation", About: "deltas; no cache", deltas: true, keepsTurns: true, keepsFrames: true},
		{Name: "conversation-cached", About: "deltas; cached", deltas: true, keepsTurns: true, keepsFrames: true, caches: true},
		{Name: "full-appended", About: "the full kernel appended; cached", keepsTurns: true, keepsFrames: true, caches: true},
		{Name: "full-discarded", About: "the full kernel uncached, then discarded; the rest cached", keepsTurns: true, caches: true},
	}}
}

// Add bills one more frame. If the history was compacted before it, it must be a keyframe.
func (b *Bill) Add(response *pb.FrameStreamResponse) error {
	wake, counts := len(b.Policies[0].Totals)+1, response.GetTokens()
	if b.Compacts(wake) && response.GetKind() != pb.FrameKind_FRAME_KIND_KEYFRAME {
		return errors.New("a delta follows a compaction")
	}
	b.redrawn = b.redrawn || response.GetReason() == pb.KeyframeReason_KEYFRAME_REASON_STATELESS_REDRAW
	sent := int(counts.GetText())
	full := sent - int(counts.GetKernelSent()) + int(counts.GetKernelFull()) // with the same panes
	for _, policy := range b.Policies {
		frame := full
		if policy.deltas {
			frame = sent
		}
		if b.Compacts(wake) {
			policy.history, policy.cached = 0, b.cacheable(b.PromptTokens)
		}
		policy.Totals = append(policy.Totals, policy.Total()+b.charge(policy, frame))
	}
	b.noteLead(wake)
	return nil
}

func (t Terms) cacheable(prefix int) int {
	if prefix < t.CacheMin {
		return 0
	}
	return prefix
}

// charge returns the cost of one wake's prompt, and moves the policy's history and cache on.
func (t Terms) charge(p *Policy, frame int) float64 {
	prompt := t.PromptTokens + p.history + frame
	if p.keepsFrames {
		p.history += frame
	}
	read, written := 0, 0
	if p.caches {
		read = p.cached
		p.cached = t.cacheable(t.PromptTokens + p.history)
		written = p.cached - read
	}
	if p.keepsTurns {
		p.history += t.TurnTokens
	}
	return t.CacheRead*float64(read) + t.CacheWrite*float64(written) + float64(prompt-read-written)
}

// noteLead leaves the lead where it is on a tie.
func (b *Bill) noteLead(wake int) {
	cheapest := b.Policies[0]
	if len(b.Leads) > 0 {
		cheapest = b.Cheapest().Policy
	}
	for _, policy := range b.Policies {
		if policy.Total() < cheapest.Total() && !ties(policy, cheapest) {
			cheapest = policy
		}
	}
	if len(b.Leads) == 0 || cheapest != b.Cheapest().Policy {
		b.Leads = append(b.Leads, Lead{cheapest, wake})
	}
}

func ties(a, b *Policy) bool { return math.Abs(a.Total()-b.Total()) <= 1e-12*a.Total() }

// Cheapest returns the policy that costs least over the run, which must have a wake.
func (b *Bill) Cheapest() Lead { return b.Leads[len(b.Leads)-1] }
