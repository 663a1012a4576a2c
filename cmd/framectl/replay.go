package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
	"google.golang.org/protobuf/proto"

	"github.com/kernelframe/kernelframe/cmd/framectl/internal/advice"
	"github.com/kernelframe/kernelframe/cmd/framectl/internal/bill"
	"github.com/kernelframe/kernelframe/cmd/framectl/internal/page"
	"github.com/kernelframe/kernelframe/cmd/framectl/internal/replay"
	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/traces"
)

type replayCommand struct {
	traceFlags
	Encoding string      `enum:",fields,compact" default:"" placeholder:"fields|compact" help:"The form of deltas."`
	Policy   string      `enum:",auto,conversation-cached,conversation,stateless-redraw,checkpointed" default:"" placeholder:"NAME" help:"Show and price FrameStream's frames in place of auto's: conversation-cached, conversation, stateless-redraw or checkpointed."`
	View     replay.View `embed:""`
	HTML     string      `placeholder:"FILE" help:"Also write a page with the bill, the advice and every frame."`
	NoAdvice bool        `help:"Do not look for what to cut or for secrets, which takes several more replays."`

	Terms bill.Terms `embed:"" group:"The bill"`
}

func (c *replayCommand) Validate() error {
	source, sourceErr := os.Stat(c.Trace)
	if target, err := os.Stat(c.HTML); sourceErr == nil && err == nil && os.SameFile(source, target) {
		return errors.New("--html would overwrite the trace")
	}
	return c.Terms.Check()
}

func (c *replayCommand) Run(ctx context.Context, cli *kong.Context) error {
	// Programs read --json, so its frames are FrameStream's on one history unless the flags say otherwise.
	isPlainStream := c.View.JSON && c.Policy != "auto"
	if isPlainStream && !slices.ContainsFunc(cli.Path, func(given *kong.Path) bool { return given.Flag != nil && given.Flag.Name == "compact-every" }) {
		c.Terms.CompactEvery = 0
	}
	return c.with(func(r replay.Run) error {
		proto.Merge(r.Options, &pb.Options{
			Encoding: pb.Encoding(pb.Encoding_value["ENCODING_"+strings.ToUpper(c.Encoding)]),
			Policy:   pb.CachePolicy(pb.CachePolicy_value["CACHE_POLICY_"+strings.ToUpper(strings.ReplaceAll(c.Policy, "-", "_"))]),
		})
		costs := bill.New(r.Service, c.Terms, c.Requests || isPlainStream)
		defer costs.Close()
		return c.replay(ctx, r, costs)
	})
}

func (c *replayCommand) replay(ctx context.Context, r replay.Run, costs *bill.Bill) error {
	summary, html, recording := replay.NewSummary(), &page.Page{}, &advice.Recording{}
	defer recording.Close()
	err := r.Trace.Each(r.Options, func(turn *pb.FrameStreamRequest) error {
		if !c.NoAdvice {
			recording.Add(turn)
		}
		frame, err := costs.Add(ctx, turn)
		if err == nil && c.HTML != "" {
			err = html.Add(frame)
		}
		if err != nil {
			return r.Trace.AtTurn(err)
		}
		r.Patterns.Add(turn.GetOptions(), frame)
		summary.Add(frame)
		return c.View.Show(frame, r.Trace)
	})
	if c.View.Close(); err != nil {
		return err
	}
	report, policy := os.Stdout, costs.Shown().Name
	if c.View.JSON {
		report = os.Stderr
	}
	if _, err := report.WriteString(summary.Text(policy) + costs.Text()); err != nil {
		return err
	}
	if !c.NoAdvice {
		if html.Advice, err = advice.Seek(ctx, recording, costs); err != nil {
			warn("there is no advice: " + err.Error())
		} else if _, err := report.WriteString(html.Advice.Text(policy)); err != nil {
			return err
		}
	}
	if c.HTML == "" {
		return nil
	}
	content, err := html.Render(filepath.Base(traces.Name(c.Trace)), summary, costs, r.Patterns.Warnings())
	if err != nil {
		return err
	}
	return os.WriteFile(c.HTML, content, 0o666)
}
