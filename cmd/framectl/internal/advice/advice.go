// Package advice finds what could be cut from a trace, and measures each saving by a replay.
package advice

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/proto"

	"github.com/kernelframe/kernelframe/cmd/framectl/internal/bill"
	"github.com/kernelframe/kernelframe/cmd/framectl/internal/page"
	"github.com/kernelframe/kernelframe/cmd/framectl/internal/replay"
	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/kernel"
)

const (
	mostAdvised   = 5
	leastShare    = 0.01 // of the tokens sent, for an option to be worth a thought
	replaysAtOnce = 2
)

// Run is a replay that has ended.
type Run struct {
	Service    pb.FrameServiceClient
	Wakes      *Recording
	Options    *pb.Options
	Terms      bill.Terms
	Sent       int // kernel tokens
	OfRequests bool
}

// Advice is the page's data, and what else the report needs.
type Advice struct {
	page.Advice
	sent    int
	secrets *secretFinder
}

// Seek returns the advice on a run. It sees each state only as the run's options cut it.
func Seek(ctx context.Context, run Run) (*Advice, error) {
	if err := run.Wakes.err; err != nil {
		return nil, fmt.Errorf("keeping a copy of the trace: %w", err)
	}
	known, seen := meanings{}, forms{}
	fields := &survey{meanings: known, forms: seen, fields: map[string]*field{}, lists: map[string]*list{}, owners: map[string]owner{}}
	advice := &Advice{sent: run.Sent, secrets: &secretFinder{meanings: known, forms: seen, found: map[string]string{}}}
	var builder kernel.Builder
	rounds := false
	if err := replay.EachWake(run.Wakes.play(), run.Options, func(_ int, request *pb.FrameStreamRequest) error {
		root, err := replay.Tree(&builder, request)
		if err == nil {
			fields.add(root)
			advice.secrets.search(root)
			rounds = rounds || len(request.GetOptions().GetRound()) > 0
		}
		return err
	}); err != nil {
		return nil, err
	}
	for _, pattern := range slices.Sorted(maps.Keys(advice.secrets.found)) {
		advice.Secrets = append(advice.Secrets, page.Secret{Pattern: pattern, Paste: flag("redact", pattern)})
	}
	candidates := slices.Concat(fields.omits(), fields.keys())
	if !rounds { // or else the user has chosen the decimals
		candidates = append(candidates, fields.rounding()...)
	}
	advice.choose(ctx, run, candidates)
	return advice, nil
}

func (a *Advice) choose(ctx context.Context, run Run, candidates []*candidate) {
	var replays errgroup.Group
	replays.SetLimit(replaysAtOnce)
	for _, c := range candidates {
		replays.Go(func() error {
			c.saved = run.saving(ctx, c.options)
			return nil
		})
	}
	_ = replays.Wait()
	candidates = slices.DeleteFunc(candidates, func(c *candidate) bool { return float64(c.saved) < leastShare*float64(run.Sent) })
	slices.SortStableFunc(candidates, func(a, b *candidate) int { return b.saved - a.saved })

	// Options can spoil one another. The least are dropped until the rest do better than the best alone.
	for candidates = candidates[:min(len(candidates), mostAdvised)]; len(candidates) > 0; candidates = candidates[:len(candidates)-1] {
		together, saved := &pb.Options{}, candidates[0].saved
		for _, c := range candidates {
			proto.Merge(together, c.options)
		}
		if len(candidates) > 1 {
			if saved = run.saving(ctx, together); saved <= candidates[0].saved {
				continue
			}
		}
		for _, c := range candidates {
			a.Options = append(a.Options, page.Saving{About: c.about, Paste: asFlags(c.options), Tokens: c.saved})
		}
		a.Together = page.Saving{Paste: asJSONFlag(together), Tokens: saved}
		return
	}
}

// saving replays the whole trace as it was run, but with more options. If they are refused, they save nothing.
func (r Run) saving(ctx context.Context, more *pb.Options) int {
	options, saved := &pb.Options{}, r.Sent
	proto.Merge(options, r.Options)
	proto.Merge(options, more)
	if err := bill.New(r.Terms, r.OfRequests).Run(ctx, r.Service, r.Wakes.play(), options, func(response *pb.FrameStreamResponse) error {
		saved -= int(response.GetTokens().GetKernelSent())
		return nil
	}); err != nil {
		return 0
	}
	return saved
}
