package main

import (
	"fmt"
	"os"

	"github.com/kernelframe/kernelframe/cmd/framectl/internal/connect"
	"github.com/kernelframe/kernelframe/cmd/framectl/internal/replay"
	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/traces"
)

// traceFlags are those of every command that sends a trace through the service.
type traceFlags struct {
	Trace    string `arg:"" help:"A file of JSON states, one after another, which may be gzipped; a folder of such files; or - for standard input."`
	Requests bool   `help:"The trace holds whole requests, as protojson."`
	optionFlags

	Remote connect.Remote `embed:"" group:"A running server"`
}

// with connects to the service for the length of one call, and then prints the warnings.
func (f *traceFlags) with(use func(replay.Run) error) error {
	options, err := f.parse()
	if err != nil {
		return err
	}
	conn, err := f.Remote.Dial()
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	r := replay.Run{Service: pb.NewFrameServiceClient(conn), Trace: &traces.Trace{Path: f.Trace, Requests: f.Requests}, Options: options, Patterns: replay.Patterns{}}
	err = use(r)
	if warn(r.Trace.Warnings...); err == nil {
		warn(r.Patterns.Warnings()...)
	}
	return err
}

func warn(warnings ...string) {
	for _, warning := range warnings {
		fmt.Fprintln(os.Stderr, "framectl: warning:", warning)
	}
}
