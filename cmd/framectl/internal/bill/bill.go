// Package bill foretells what the input tokens of a run cost, weighted by price, under each way of showing the state.
package bill

import (
	"cmp"
	"context"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/kernelframe/kernelframe/cmd/framectl/internal/replay"
	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
)

// Row is one way of showing the state, and its whole bill.
type Row struct {
	Name, About string
	Total       float64

	called string // in a sentence
	byHand byHand
}

// Bill adds up one run.
type Bill struct {
	Terms
	Auto, Last, InSystem, Appended, NoState Row
	// Named is FrameStream's, if the trace is of its requests or the options name a policy. Otherwise it has no name.
	Named Row

	isCut     bool
	isTrial   bool // only the row that is shown counts
	counter   counter
	legend    int    // tokens
	lastState string // as minified JSON
}

// New returns the bill of no turns. With ofStream, FrameStream's frames are shown in place of auto's.
func New(terms Terms, ofStream bool) *Bill {
	b := &Bill{
		Terms:    terms,
		Auto:     Row{Name: "auto", About: "kernelframe's prepare, its adapters or its gateway"},
		Last:     Row{Name: "json-last", About: "JSON at the end of each request, never stored", called: "JSON at the end of each request"},
		InSystem: Row{Name: "json-in-system", About: "JSON in the system prompt", called: "JSON in the system prompt"},
		Appended: Row{Name: "json-appended", About: "JSON added to the history at every turn", called: "JSON added at every turn"},
		NoState:  Row{Name: "no-state", About: "the same conversation with no state"},
	}
	if ofStream {
		b.Named.Name = "conversation-cached"
	}
	return b
}

// Shown returns the row whose frames the observers are told of.
func (b *Bill) Shown() *Row {
	if b.Named.Name != "" {
		return &b.Named
	}
	return &b.Auto
}

// Run reads the trace once, and bills every row.
func (b *Bill) Run(ctx context.Context, service pb.FrameServiceClient, turns replay.Source, options *pb.Options, observers ...replay.Observer) error {
	stream, err := service.PromptStream(ctx)
	if err != nil {
		return replay.Plainly(err)
	}
	defer replay.End(stream)
	auto := &autoAgent{Terms: b.Terms, cache: b.cache(), stream: stream, counter: &b.counter, now: time.Unix(0, 0), workers: make([]pb.Observation, b.Workers)}
	named := replay.NewAgent(service, b.Workers)
	defer named.Close()
	return replay.EachWake(turns, options, func(turn int, request *pb.FrameStreamRequest) error {
		frame, err := b.add(ctx, auto, named, turn, request)
		if err != nil {
			return turns.Errorf("turn %d: %w", turn, err)
		}
		for _, observe := range observers {
			if err := observe(frame); err != nil {
				return err
			}
		}
		return nil
	})
}

// Try returns what the row that is shown would come to with other options.
func (b *Bill) Try(ctx context.Context, service pb.FrameServiceClient, turns replay.Source, options *pb.Options) (float64, error) {
	trial := &Bill{Terms: b.Terms, Named: Row{Name: b.Named.Name}, isTrial: true}
	err := trial.Run(ctx, service, turns, options)
	return trial.Shown().Total, err
}

// add bills one turn, and returns the frame that is shown.
func (b *Bill) add(ctx context.Context, auto *autoAgent, named *replay.Agent, turn int, request *pb.FrameStreamRequest) (frame *pb.FrameStreamResponse, err error) {
	options := request.GetOptions()
	b.isCut = b.isCut || len(options.GetOmit())+len(options.GetRedact())+len(options.GetRound()) > 0
	if policy := options.GetPolicy(); policy != pb.CachePolicy_CACHE_POLICY_UNSPECIFIED && policy != pb.CachePolicy_CACHE_POLICY_AUTO {
		b.Named.Name = strings.ReplaceAll(strings.ToLower(strings.TrimPrefix(policy.String(), "CACHE_POLICY_")), "_", "-")
	}
	if err := b.counter.use(options.GetTokenizer()); err != nil {
		return nil, err
	}
	if !b.isTrial || b.Named.Name == "" {
		frame, err = auto.frame(ctx, turn, request)
	}
	if b.Auto.Total = auto.cache.total; err == nil && b.Named.Name != "" {
		frame, err = b.addNamed(ctx, named, turn, request)
	}
	if err != nil || b.isTrial {
		return frame, err
	}
	return frame, b.addJSON(ctx, turn, request)
}

func (b *Bill) addNamed(ctx context.Context, agent *replay.Agent, turn int, request *pb.FrameStreamRequest) (*pb.FrameStreamResponse, error) {
	r := b.stateless(turn)
	isEmptied := turn > 1 && r.same == 0
	if isEmptied {
		agent.Compact()
	}
	if isEmptied || b.Workers > 1 {
		request.Holds, request.Transcript = nil, nil // the trace was recorded with another history
	}
	if request.GetOptions().GetPolicy() == pb.CachePolicy_CACHE_POLICY_CHECKPOINTED {
		request.Options = proto.CloneOf(request.GetOptions())
		b.givePrices(request.GetOptions())
	}
	frame, err := agent.Frame(ctx, request)
	if err != nil {
		return nil, err
	}
	if b.Named.About = "FrameStream with this policy, and the best cache markers"; turn == 1 && !b.NoLegend {
		b.legend = b.counter.text(ctx, []byte(frame.GetLegend()))
	}
	kept := int(frame.GetTokens().GetKernelSent())
	if r.system += b.legend; frame.GetTransient() {
		kept, r.passing = 0, kept
	}
	b.Named.Total = b.Named.byHand.store(b.Terms, r, kept)
	return frame, nil
}

func (b *Bill) addJSON(ctx context.Context, turn int, request *pb.FrameStreamRequest) error {
	state, err := minified(request)
	if err != nil {
		return err
	}
	r, tokens := b.stateless(turn), labelTokens+b.counter.text(ctx, state)
	last, inSystem := r, r
	last.passing, inSystem.history, inSystem.same = tokens, tokens+r.history, tokens+r.same
	if string(state) != b.lastState {
		b.lastState, inSystem.same = string(state), 0
	}
	b.NoState.Total, b.Last.Total = b.NoState.byHand.charge(b.Terms, r), b.Last.byHand.charge(b.Terms, last)
	b.InSystem.Total, b.Appended.Total = b.InSystem.byHand.charge(b.Terms, inSystem), b.Appended.byHand.store(b.Terms, r, tokens)
	return nil
}

// givePrices has a policy plan with the bill's prices, unless the options have their own.
func (t Terms) givePrices(options *pb.Options) {
	model := t.model()
	options.CacheReadPrice, options.CacheWritePrice = cmp.Or(options.CacheReadPrice, &model.Read), cmp.Or(options.CacheWritePrice, &model.Write)
}
