// Package advice finds what could be cut from a trace, measures each saving by a replay, and looks for secrets.
package advice

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/proto"

	"github.com/kernelframe/kernelframe/cmd/framectl/internal/bill"
	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/kernel"
	"github.com/kernelframe/kernelframe/traces"
)

const (
	leastShare    = 0.01 // of what the state costs, for a cut to be worth a thought
	costlyShare   = 0.08 // likewise, for one that the model may miss
	replaysAtOnce = 2
)

// Advice is what the user could add to the command. It never holds a value that looks like a secret.
type Advice struct {
	Cuts    []Choice // those that lose least come first, and then those that save most
	Secrets []Choice
}

// Choice is a flag to paste, and the reason to think about it.
type Choice struct {
	Flag, About string
	// Saved is what a cut takes off the bill, in price-weighted tokens, and Percent that as a part of the whole bill.
	Saved, Percent float64

	options *pb.Options
	least   float64 // leastShare, or costlyShare if nothing but its cost speaks against the field
}

// Seek returns the advice on a run that has ended.
func Seek(ctx context.Context, turns *Recording, costs *bill.Bill) (*Advice, error) {
	if turns.err != nil {
		return nil, fmt.Errorf("keeping a copy of the trace: %w", turns.err)
	}
	secrets, numbers := newSecretFinder(), &precision{}
	fields := &survey{secrets: secrets, fields: map[string]*field{}}
	var builder kernel.Builder
	if err := turns.play(func(request *pb.FrameStreamRequest) error {
		root, err := traces.Tree(&builder, request)
		if err == nil {
			secrets.add(root, request)
			fields.add(root)
			numbers.add(root)
		}
		return err
	}); err != nil {
		return nil, err
	}
	advice, cuts := &Advice{}, append(fields.omits(), numbers.rounding()...)
	for _, pattern := range slices.Sorted(maps.Keys(secrets.found)) {
		advice.Secrets = append(advice.Secrets, Choice{Flag: flag("redact", pattern), About: secrets.found[pattern]})
	}
	var replays errgroup.Group
	replays.SetLimit(replaysAtOnce)
	for i := range cuts {
		replays.Go(func() error { return cuts[i].measure(ctx, turns, costs) })
	}
	_ = replays.Wait() // a cut that is refused saves nothing
	slices.SortStableFunc(cuts, func(a, b Choice) int { return cmp.Or(cmp.Compare(a.least, b.least), cmp.Compare(b.Saved, a.Saved)) })
	for _, cut := range cuts {
		if part := cut.Saved / max(costs.Share(costs.Shown()), cut.Saved, 1); part >= cut.least {
			cut.About = cmp.Or(cut.About, fmt.Sprintf("the field is %.0f%% of what the state costs, but the model may need it", 100*part))
			advice.Cuts = append(advice.Cuts, cut)
		}
	}
	return advice, nil
}

// measure replays the turns with a cut.
func (c *Choice) measure(ctx context.Context, turns *Recording, costs *bill.Bill) error {
	trial := costs.Trial()
	defer trial.Close()
	err := turns.play(func(turn *pb.FrameStreamRequest) error {
		proto.Merge(turn, &pb.FrameStreamRequest{Options: c.options})
		_, err := trial.Add(ctx, turn)
		return err
	})
	if err == nil {
		c.Saved, c.Percent = costs.Shown().Total-trial.Shown().Total, 100*(1-trial.Shown().Total/costs.Shown().Total)
	}
	return err
}

// flag returns a flag and its value, quoted for a POSIX shell.
func flag(name, value string) string {
	between := " "
	if strings.HasPrefix(value, "-") { // which would be taken for another flag
		between = "="
	}
	return "--" + name + between + "'" + strings.ReplaceAll(value, "'", `'\''`) + "'"
}

// Text gives the advice on a policy's run.
func (a *Advice) Text(policy string) (text string) {
	if len(a.Secrets) > 0 {
		text = "\nsecrets    these look like secrets, and the frames show them. The search may have missed others.\n"
	}
	for _, s := range a.Secrets {
		text += fmt.Sprintf("  %s  # %s\n", s.Flag, s.About)
	}
	if len(a.Cuts) == 0 {
		text += "\nadvice     no cut was found that would save much\n"
	} else {
		text += "\nadvice     what each cut would take off the whole bill of " + policy + ". Only you can judge what your model needs.\n"
	}
	for _, c := range a.Cuts {
		text += fmt.Sprintf("  %9.0f %5.1f%%  %s  # %s\n", c.Saved, c.Percent, c.Flag, c.About)
	}
	return text
}
