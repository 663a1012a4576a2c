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

// with opens the trace and the service for the length of one call.
func (f *traceFlags) with(encoding, policy string, use func(*replay.PatternWatch, *traces.Trace, *pb.Options) error) error {
	options, err := f.parse(encoding, policy)
	if err != nil {
		return err
	}
	wakes, err := traces.Open(f.Trace, f.Requests)
	if err != nil {
		return err
	}
	defer wakes.Close()
	wakes.Redacts = len(options.GetRedact()) > 0
	service, closeService, err := f.Remote.Service()
	if err != nil {
		return err
	}
	defer closeService()
	watched := replay.WatchPatterns(service)
	err = use(watched, wakes, options)
	if warn(wakes.Warnings()); err != nil {
		return err
	}
	warn(watched.Warnings())
	return nil
}

func warn(warnings []string) {
	for _, warning := range warnings {
		fmt.Fprintln(os.Stderr, "framectl: warning:", warning)
	}
}
