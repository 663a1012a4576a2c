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

// run is a trace on its way through the service.
type run struct {
	service  pb.FrameServiceClient
	trace    *traces.Trace
	options  *pb.Options
	patterns replay.Patterns
}

// with connects to the service for the length of one call, and then prints the warnings.
func (f *traceFlags) with(use func(run) error) error {
	options, err := f.parse()
	if err != nil {
		return err
	}
	conn, err := f.Remote.Dial()
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	r := run{pb.NewFrameServiceClient(conn), &traces.Trace{Path: f.Trace, Requests: f.Requests}, options, replay.Patterns{}}
	err = use(r)
	if warn(r.trace.Warnings...); err == nil {
		warn(r.patterns.Warnings()...)
	}
	return err
}

func warn(warnings ...string) {
	for _, warning := range warnings {
		fmt.Fprintln(os.Stderr, "framectl: warning:", warning)
	}
}
