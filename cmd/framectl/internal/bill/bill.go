// Package bill foretells what the input tokens of a run cost, weighted by price, under each way of showing the state.
package bill

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/proto"

	"github.com/kernelframe/kernelframe/cmd/framectl/internal/replay"
	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/traces"
)

// Row is one way of showing the state, and its whole bill.
type Row struct {
	Name, About string
	Total       float64

	called string  // in a sentence
	caches []cache // by marking
	stored int     // tokens of state in the history
}

// Bill adds up one run.
type Bill struct {
	Terms
	Auto, Last, InSystem, Appended, NoState Row
	// Named is FrameStream's, if the trace is of its requests or the options name a policy. Otherwise it has no name.
	Named Row

	service   pb.FrameServiceClient
	auto      autoAgent
	named     *replay.Agent
	turn      int // from 1
	isCut     bool
	isTrial   bool // only the row that is shown counts
	counter   counter
	legend    int    // tokens
	lastState string // as minified JSON
}

// New returns the bill of no turns. With ofStream, FrameStream's frames are shown in place of auto's.
func New(service pb.FrameServiceClient, terms Terms, ofStream bool) *Bill {
	b := &Bill{
		Terms:    terms,
		Auto:     terms.row("auto", "kernelframe's prepare, its adapters or its gateway", ""),
		Last:     terms.row("json-last", "JSON at the end of each request, never stored", "JSON at the end of each request"),
		InSystem: terms.row("json-in-system", "JSON in the system prompt", "JSON in the system prompt"),
		Appended: terms.row("json-appended", "JSON added to the history at every turn", "JSON added at every turn"),
		NoState:  terms.row("no-state", "the same conversation with no state", ""),
		Named:    terms.row("", "FrameStream with this policy, and the best cache markers", ""),
		service:  service,
		named:    replay.NewAgent(service, terms.Workers),
	}
	b.auto = autoAgent{Terms: terms, cache: b.Auto.caches[usual], counter: &b.counter, now: time.Unix(0, 0), workers: make([]pb.Observation, terms.Workers)}
	b.auto.Open = service.PromptStream
	if ofStream {
		b.Named.Name = "conversation-cached"
	}
	return b
}

// Shown returns the row whose frames Add returns.
func (b *Bill) Shown() *Row {
	if b.Named.Name != "" {
		return &b.Named
	}
	return &b.Auto
}

// Trial returns a new bill on the same terms, which adds up only the row that is shown.
func (b *Bill) Trial() *Bill {
	trial := New(b.service, b.Terms, b.Named.Name != "")
	trial.isTrial = true
	return trial
}

// Close ends the streams.
func (b *Bill) Close() {
	b.auto.Close()
	b.named.Close()
}

// Add bills one turn in every row, and returns the frame that is shown.
func (b *Bill) Add(ctx context.Context, request *pb.FrameStreamRequest) (frame *pb.FrameStreamResponse, err error) {
	b.turn++
	options := request.GetOptions()
	b.isCut = b.isCut || len(options.GetOmit())+len(options.GetRedact())+len(options.GetRound()) > 0
	if policy := options.GetPolicy(); policy != pb.CachePolicy_CACHE_POLICY_UNSPECIFIED && policy != pb.CachePolicy_CACHE_POLICY_AUTO {
		b.Named.Name = strings.ReplaceAll(strings.ToLower(strings.TrimPrefix(policy.String(), "CACHE_POLICY_")), "_", "-")
	}
	if err := b.counter.use(options.GetTokenizer()); err != nil {
		return nil, err
	}
	if !b.isTrial || b.Named.Name == "" {
		frame, err = b.auto.frame(ctx, b.turn, request)
	}
	if b.Auto.Total = b.auto.cache.total; err == nil && b.Named.Name != "" {
		frame, err = b.addNamed(ctx, request)
	}
	if err != nil || b.isTrial {
		return frame, err
	}
	return frame, b.addJSON(ctx, request)
}

func (b *Bill) addNamed(ctx context.Context, request *pb.FrameStreamRequest) (*pb.FrameStreamResponse, error) {
	r := b.stateless(b.turn)
	isEmptied := b.turn > 1 && r.same == 0
	if isEmptied {
		b.named.Compact()
	}
	if isEmptied || b.Workers > 1 {
		request.Holds, request.Transcript = nil, nil // the trace was recorded with another history
	}
	if request.GetOptions().GetPolicy() == pb.CachePolicy_CACHE_POLICY_CHECKPOINTED {
		request.Options = proto.CloneOf(request.GetOptions())
		b.givePrices(request.GetOptions())
	}
	frame, err := b.named.Frame(ctx, request)
	if err != nil {
		return nil, err
	}
	if b.turn == 1 && !b.NoLegend {
		b.legend = b.counter.text(ctx, []byte(frame.GetLegend()))
	}
	kept := int(frame.GetTokens().GetKernelSent())
	if r.system += b.legend; frame.GetTransient() {
		kept, r.passing = 0, kept
	}
	b.Named.charge(r, kept)
	return frame, nil
}

func (b *Bill) addJSON(ctx context.Context, request *pb.FrameStreamRequest) error {
	// This minifies it. Keys that differ only in half of a surrogate pair would be taken for duplicates.
	state := jsontext.Value(traces.StateJSON(request))
	if err := state.Format(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)); err != nil {
		return err
	}
	r, tokens := b.stateless(b.turn), labelTokens+b.counter.text(ctx, state)
	last, inSystem := r, r
	last.passing, inSystem.history, inSystem.same = tokens, tokens+r.history, tokens+r.same
	if string(state) != b.lastState {
		b.lastState, inSystem.same = string(state), 0
	}
	b.NoState.charge(r, 0)
	b.Last.charge(last, 0)
	b.InSystem.charge(inSystem, 0)
	b.Appended.charge(r, tokens)
	return nil
}

// givePrices has a policy plan with the bill's prices, unless the options have their own.
func (t Terms) givePrices(options *pb.Options) {
	model := t.model()
	options.CacheReadPrice, options.CacheWritePrice = cmp.Or(options.CacheReadPrice, &model.Read), cmp.Or(options.CacheWritePrice, &model.Write)
}
