// Package bill works out the state's share of the bill under each way of showing it: the input tokens
// of a run, weighted by price, less those of the same conversation with no state.
package bill

import (
	"cmp"
	"context"
	"fmt"

	"github.com/kernelframe/kernelframe/cmd/framectl/internal/replay"
	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
)

// Row is one way of showing the state, and its share of the bill so far.
type Row struct {
	Name, About string
	// Shares has the state's share of the bill up to and including each wake.
	Shares []float64

	advice      string         // what a sentence calls it
	policy      pb.CachePolicy // unspecified for JSON
	resume      bool
	appendsOnly bool // no message ever leaves the history
	agent       *replay.Agent
	account     account
}

// Share returns the state's share of the whole run's bill. The run must have a wake.
func (r *Row) Share() float64 { return r.Shares[len(r.Shares)-1] }

func (r *Row) isJSON() bool { return r.policy == pb.CachePolicy_CACHE_POLICY_UNSPECIFIED }

// Bill adds up one run.
type Bill struct {
	Terms
	// Rows begins with JSON last and JSON appended. Of two that cost the same, the earlier is simpler to run.
	Rows []*Row
	// OnlyStates says that no wake has options or a history of its own. The row for the options as they are
	// given then takes the observers' frames, and needs no agent.
	OnlyStates bool

	cut     bool // the frames are of a state that was cut
	noState account
	counter counter
}

// New returns the bill of no wakes.
func New(terms Terms) *Bill {
	const cached = pb.CachePolicy_CACHE_POLICY_CONVERSATION_CACHED
	rows := []*Row{
		{Name: "json-last", About: "minified JSON, sent last and not stored", advice: "JSON last"},
		{Name: "json-appended", About: "minified JSON, stored at every wake", advice: "JSON appended", appendsOnly: true},
		{Name: "stateless-redraw", About: "the complete kernel, sent last and not stored", advice: "the stateless-redraw policy",
			policy: pb.CachePolicy_CACHE_POLICY_STATELESS_REDRAW},
		{Name: "conversation-cached", About: "the default: every frame is stored", advice: "the default policy, conversation-cached",
			policy: cached, appendsOnly: true},
	}
	checkpointed := &Row{Name: "checkpointed", About: "a frame is stored only when that pays", advice: "the checkpointed policy",
		policy: pb.CachePolicy_CACHE_POLICY_CHECKPOINTED}
	if terms.Workers > 1 {
		rows = append(rows, &Row{Name: "conversation-cached+resume", About: "the same, and each worker goes on from the others' frames",
			advice: "the default policy with resume", policy: cached, resume: true, appendsOnly: true})
		checkpointed.Name, checkpointed.advice, checkpointed.resume = "checkpointed+resume", "the checkpointed policy with resume", true
	}
	return &Bill{Terms: terms, Rows: append(rows, checkpointed)}
}

// Run reads the trace once, and sends each wake to an agent for each policy. The observers are told of
// the frames of one more agent, which has the options as they are given.
func (b *Bill) Run(ctx context.Context, service pb.FrameServiceClient, wakes replay.Source, options *pb.Options, observers ...replay.Observer) error {
	given := cmp.Or(options.GetPolicy(), pb.CachePolicy_CACHE_POLICY_CONVERSATION_CACHED)
	for _, row := range b.Rows {
		isObserved := b.OnlyStates && row.policy == given && row.resume == options.GetResume()
		if !row.isJSON() && !isObserved {
			row.agent = replay.NewAgent(service, b.Workers, func(options *pb.Options) {
				options.Policy, options.Resume = row.policy, row.resume
				b.givePrices(options)
			})
			defer row.agent.Close()
		}
	}
	return b.Replay(ctx, service, wakes, options, func(wake int, request *pb.FrameStreamRequest, response *pb.FrameStreamResponse) error {
		b.cut = b.cut || len(request.GetOptions().GetOmit())+len(request.GetOptions().GetRedact())+len(request.GetOptions().GetRound()) > 0
		for _, observe := range observers {
			if err := observe(response); err != nil {
				return err
			}
		}
		request.Holds, request.Transcript = nil, nil // each policy has a history of its own
		if err := b.add(ctx, wake, request, response); err != nil {
			return wakes.Errorf("wake %d: %w", wake, err)
		}
		return nil
	})
}

// Replay sends each wake to one agent, which has the options as they are given.
func (t Terms) Replay(ctx context.Context, service pb.FrameServiceClient, wakes replay.Source, options *pb.Options,
	use func(wake int, request *pb.FrameStreamRequest, response *pb.FrameStreamResponse) error) error {
	agent := replay.NewAgent(service, t.Workers, t.givePrices)
	defer agent.Close()
	return replay.EachWake(wakes, options, func(wake int, request *pb.FrameStreamRequest) error {
		if t.compacts(wake) {
			agent.Compact()
		}
		if t.compacts(wake) || t.Workers > 1 {
			request.Holds, request.Transcript = nil, nil // the trace was recorded with another history
		}
		response, err := agent.Frame(ctx, request)
		if err != nil {
			return wakes.Errorf("wake %d: %w", wake, err)
		}
		return use(wake, request, response)
	})
}

// givePrices has the checkpointed policy plan with the bill's prices, unless the options have their own.
func (t Terms) givePrices(options *pb.Options) {
	if options.GetPolicy() == pb.CachePolicy_CACHE_POLICY_CHECKPOINTED {
		options.CacheReadPrice = cmp.Or(options.CacheReadPrice, &t.CacheRead)
		options.CacheWritePrice = cmp.Or(options.CacheWritePrice, &t.CacheWrite)
	}
}

// add bills one wake in every row. JSON pays for the same tokens of panes as the frames do.
func (b *Bill) add(ctx context.Context, wake int, request *pb.FrameStreamRequest, observed *pb.FrameStreamResponse) error {
	if err := b.counter.use(request.GetOptions().GetTokenizer()); err != nil {
		return err
	}
	asJSON, err := b.counter.json(ctx, request)
	if err != nil {
		return err
	}
	panes := int(observed.GetTokens().GetText()) - int(observed.GetTokens().GetKernelSent())
	b.noState.charge(b.Terms, wake, 0, 0)
	for _, row := range b.Rows {
		size, kept := asJSON+panes, row.appendsOnly
		if !row.isJSON() {
			response, err := b.frame(ctx, row, wake, request, observed)
			if err != nil {
				return fmt.Errorf("pricing %s: %w", row.Name, err)
			}
			size, kept = int(response.GetTokens().GetText()), !response.GetTransient()
		}
		if kept {
			row.account.charge(b.Terms, wake, size, 0)
		} else {
			row.account.charge(b.Terms, wake, 0, size)
		}
		row.Shares = append(row.Shares, row.account.total-b.noState.total)
	}
	return nil
}

// frame returns a policy's next frame. The first one brings the legend into its system prompt.
func (b *Bill) frame(ctx context.Context, row *Row, wake int, request *pb.FrameStreamRequest, observed *pb.FrameStreamResponse) (response *pb.FrameStreamResponse, err error) {
	if response = observed; row.agent != nil {
		if b.compacts(wake) {
			row.agent.Compact()
		}
		response, err = row.agent.Frame(ctx, request)
	}
	if wake == 1 && !b.NoLegend {
		row.account.legend = b.counter.text(ctx, []byte(response.GetLegend()))
	}
	return response, err
}
