// Command load has ghz send a trace on many streams, and checks by the server's metrics that the frames were made.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/alecthomas/kong"

	"github.com/kernelframe/kernelframe/internal/testing/replica"
)

type flags struct {
	Trace       string        `default:"examples/traces/day.jsonl" help:"The wakes of each stream, as JSON states."`
	Requests    bool          `help:"The trace has whole requests, as protojson."`
	Streams     int           `help:"Streams to send in all, in place of the scenario's."`
	Concurrency int           `help:"Streams open at once, in place of the scenario's."`
	Interval    time.Duration `help:"A pause between the wakes of a stream."`
	Addr        string        `and:"remote" help:"A server or proxy to load. Without it, a server is started on loopback."`
	Metrics     []string      `and:"remote" help:"The metrics address of each replica behind --addr."`
	CA          string        `name:"ca" type:"existingfile" help:"Use TLS, and trust this CA."`
	TokenFile   string        `type:"existingfile" help:"A file with a bearer token. Needs --ca."`
	Ghz         string        `default:"bin/ghz" help:"The ghz program."`
	Server      string        `default:"bin/frame-server" help:"The server to start."`
}

func (f flags) Validate() error {
	switch {
	case f.Streams < 0 || f.Concurrency < 0 || f.Interval < 0:
		return errors.New("--streams, --concurrency and --interval cannot be negative")
	case f.TokenFile != "" && f.CA == "":
		return errors.New("--token-file needs --ca, or the token would be sent in the clear")
	case f.CA != "" && f.Addr == "":
		return errors.New("--ca needs --addr")
	}
	return nil
}

func main() {
	var f flags
	cli := kong.Parse(&f, kong.Name("load"))
	cli.FatalIfErrorf(run(f))
}

func run(f flags) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if f.Addr == "" {
		server, err := replica.Start(ctx, f.Server)
		if err != nil {
			return err
		}
		defer server.Kill()
		f.Addr, f.Metrics = server.GRPC, []string{server.Metrics}
	}
	scenario, err := newScenario(f)
	if err != nil {
		return err
	}
	before, err := replica.Scrape(ctx, f.Metrics...)
	if err != nil {
		return err
	}
	if err := scenario.run(ctx, f.Ghz); err != nil {
		return err
	}
	after, err := replica.Scrape(ctx, f.Metrics...)
	if err != nil {
		return err
	}
	fmt.Printf("ghz counts streams, not frames. It sent %d streams of %d wakes, and the server made %d keyframes and %d deltas.\n",
		scenario.streams, scenario.wakes, after.Keyframes-before.Keyframes, after.Deltas-before.Deltas)
	return check(before, after, scenario.streams*scenario.wakes)
}

// check allows more frames than wakes, since a shared server has other callers.
func check(before, after replica.Counts, wakes int) error {
	if made := after.Frames() - before.Frames(); made < wakes {
		return fmt.Errorf("only %d frames were made for %d wakes; the server refused %d streams", made, wakes, after.Rejections-before.Rejections)
	}
	if trips := after.GuardTrips - before.GuardTrips; trips > 0 {
		return fmt.Errorf("guards tripped %d times", trips)
	}
	return nil
}
