package main

import (
	"fmt"
	"os"

	"github.com/kernelframe/kernelframe/cmd/framectl/internal/connect"
	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/internal/traces"
)

// traceFlags are those of every command that sends a trace through the service.
type traceFlags struct {
	Trace    string `arg:"" help:"A file of JSON states, one after another, or - for standard input."`
	Requests bool   `help:"The trace holds whole requests, as protojson."`
	Options  string `placeholder:"JSON" help:"The stream's options, as protojson."`

	Remote connect.Remote `embed:"" group:"A running server"`
}

// with opens the trace and the service for the length of one call.
func (f *traceFlags) with(encoding, policy string, use func(pb.FrameServiceClient, *traces.Trace, *pb.Options) error) error {
	options, err := traces.ParseOptions(f.Options, encoding, policy)
	if err != nil {
		return err
	}
	wakes, err := traces.Open(f.Trace, f.Requests)
	if err != nil {
		return err
	}
	defer wakes.Close()
	service, closeService, err := f.Remote.Service()
	if err != nil {
		return err
	}
	defer closeService()
	defer warnOfDoubt(wakes)
	return use(service, wakes, options)
}

func warnOfDoubt(wakes *traces.Trace) {
	if doubt := wakes.Doubt(); doubt != "" {
		fmt.Fprintln(os.Stderr, "framectl: warning:", doubt)
	}
}
