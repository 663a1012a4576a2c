package main

import (
	"context"
	"os"

	"github.com/kernelframe/kernelframe/internal/connect"
	"github.com/kernelframe/kernelframe/internal/replay"
	"github.com/kernelframe/kernelframe/internal/trace"
)

type replayCommand struct {
	Trace    string `arg:"" help:"A file of JSON states, one after another, or - for standard input."`
	Requests bool   `help:"The trace holds whole requests, as protojson."`
	Encoding string `enum:",fields,compact" default:"" placeholder:"fields|compact" help:"The form of deltas."`
	Options  string `placeholder:"JSON" help:"The stream's options, as protojson."`
	Addr     string `help:"The address of a running server. Without it, one is embedded."`
	JSON     bool   `help:"Print one response a line, as protojson. The summary goes to standard error."`
	All      bool   `help:"Show every frame of a long trace too."`
}

func (c *replayCommand) Run(ctx context.Context) error {
	options, err := trace.ParseOptions(c.Options, c.Encoding)
	if err != nil {
		return err
	}
	wakes, err := trace.Open(c.Trace, c.Requests)
	if err != nil {
		return err
	}
	defer wakes.Close()
	service, closeService, err := connect.Service(c.Addr)
	if err != nil {
		return err
	}
	defer closeService()

	view, report := replay.NewFrameView(os.Stdout, os.Stderr, c.All, wakes), os.Stdout
	if c.JSON {
		view, report = replay.NewJSONView(os.Stdout), os.Stderr
	}
	var summary replay.Summary
	err = replay.Run(ctx, service, wakes, options, view.Show, summary.Add)
	if view.Close(); err != nil {
		return err
	}
	return summary.Write(report)
}
