package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/alecthomas/kong"

	"github.com/kernelframe/kernelframe/cmd/framectl/internal/advice"
	"github.com/kernelframe/kernelframe/cmd/framectl/internal/bill"
	"github.com/kernelframe/kernelframe/cmd/framectl/internal/page"
	"github.com/kernelframe/kernelframe/cmd/framectl/internal/replay"
	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/traces"
)

type replayCommand struct {
	traceFlags
	Encoding string `enum:",fields,compact" default:"" placeholder:"fields|compact" help:"The form of deltas."`
	Policy   string `enum:",auto,conversation-cached,conversation,stateless-redraw,checkpointed" default:"" placeholder:"NAME" help:"Show and price FrameStream's frames in place of auto's: conversation-cached, conversation, stateless-redraw or checkpointed."`
	JSON     bool   `help:"Print one FrameStream response a line, as protojson. The summary goes to standard error."`
	All      bool   `help:"Show every frame of a long trace too."`
	HTML     string `placeholder:"FILE" help:"Also write a page with the bill, the advice and every frame."`
	NoAdvice bool   `help:"Do not look for what to cut or for secrets, which takes several more replays."`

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
	isPlainStream := c.JSON && c.Policy != "auto"
	if isPlainStream && !slices.ContainsFunc(cli.Path, func(given *kong.Path) bool { return given.Flag != nil && given.Flag.Name == "compact-every" }) {
		c.Terms.CompactEvery = 0
	}
	return c.with(c.Encoding, c.Policy, func(service *replay.PatternWatch, wakes *traces.Trace, options *pb.Options) error {
		view, report := replay.NewFrameView(os.Stdout, os.Stderr, c.All, wakes), os.Stdout
		if c.JSON {
			view, report = replay.NewJSONView(os.Stdout), os.Stderr
		}
		var (
			summary replay.Summary
			html    page.Page
		)
		observers := []replay.Observer{view.Show, summary.Add}
		if c.HTML != "" {
			observers = append(observers, html.Add)
		}
		costs := bill.New(c.Terms, c.Requests || isPlainStream)
		var source replay.Source = wakes
		var recording *advice.Recording
		if !c.NoAdvice {
			recording = advice.Record(wakes)
			defer recording.Close()
			source = recording
		}
		err := costs.Run(ctx, service, source, options, observers...)
		if view.Close(); err != nil {
			return err
		}
		if err := errors.Join(summary.Write(report, costs.Shown().Name), costs.Write(report)); err != nil {
			return err
		}
		if recording != nil {
			// The patterns that the advice tries are not the user's, so they are not watched.
			if html.Advice, err = advice.Seek(ctx, service.FrameServiceClient, recording, options, costs); err != nil {
				warn([]string{"there is no advice: " + err.Error()})
			} else if err := html.Advice.Write(report, costs.Shown().Name); err != nil {
				return err
			}
		}
		if c.HTML == "" {
			return nil
		}
		content, err := html.Render(filepath.Base(wakes.Name()), &summary, costs, service.Warnings())
		if err != nil {
			return err
		}
		return os.WriteFile(c.HTML, content, 0o666)
	})
}
