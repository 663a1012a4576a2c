// Command load has ghz send a trace on many streams, and checks by the server's metrics that the frames were made.
package main

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/alecthomas/kong"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/kernelframe/kernelframe/internal/testing/replica"
	"github.com/kernelframe/kernelframe/traces"
)

//go:embed ghz.json
var scenario []byte

type flags struct {
	Trace       string        `default:"examples/traces/day.jsonl" help:"The wakes of each stream, as JSON states."`
	Requests    bool          `help:"The trace has whole requests, as protojson."`
	Streams     int           `help:"Streams to send in all, in place of the scenario's."`
	Concurrency int           `help:"Streams open at once, in place of the scenario's."`
	Interval    time.Duration `help:"A pause between the wakes of a stream."`
	Addr        string        `and:"remote" help:"A server or proxy to load. Without it, a server is started on loopback."`
	Metrics     []string      `and:"remote" help:"The metrics address of each replica behind --addr."`
	CA          string        `name:"ca" type:"existingfile" help:"Use TLS, and trust this CA."`
	TokenFile   []byte        `type:"filecontent" help:"A file with a bearer token. Needs --ca."`
	Ghz         string        `default:"bin/ghz" help:"The ghz program."`
	Server      string        `default:"bin/frame-server" help:"The server to start."`
}

func (f flags) Validate() error {
	switch {
	case f.Streams < 0 || f.Concurrency < 0 || f.Interval < 0:
		return errors.New("--streams, --concurrency and --interval cannot be negative")
	case f.TokenFile != nil && f.CA == "":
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
	wakes, err := traces.ReadAll(f.Trace, f.Requests)
	if err != nil {
		return err
	}
	data := make([]json.RawMessage, len(wakes))
	for i, wake := range wakes {
		if data[i], err = protojson.Marshal(wake); err != nil {
			return err
		}
	}
	before, err := replica.Scrape(f.Metrics...)
	if err != nil {
		return err
	}
	streams, err := runGhz(ctx, f, data)
	if err != nil {
		return fmt.Errorf("ghz: %w", err)
	}
	after, err := replica.Scrape(f.Metrics...)
	if err != nil {
		return err
	}
	grown := func(series string) int { return after.Count(series) - before.Count(series) }
	fmt.Printf("ghz counts streams, not frames. It sent %d streams of %d wakes, and the server made %d keyframes and %d deltas.\n",
		streams, len(wakes), grown(`frames_total{kind="keyframe"`), grown(`frames_total{kind="delta"`))
	if made := grown("frames_total"); made < streams*len(wakes) { // more are fine, since a shared server has other callers
		return fmt.Errorf("only %d frames were made for %d wakes; the server refused %d streams", made, streams*len(wakes), grown("rejections_total"))
	} else if trips := grown("guard_trips_total"); trips > 0 {
		return fmt.Errorf("guards tripped %d times", trips)
	}
	return nil
}

// runGhz fills in the scenario, and has ghz send all of the wakes on each stream.
func runGhz(ctx context.Context, f flags, wakes []json.RawMessage) (streams int, err error) {
	var config map[string]any
	var usual struct{ Total, Concurrency, Connections int }
	if err := errors.Join(json.Unmarshal(scenario, &config), json.Unmarshal(scenario, &usual)); err != nil {
		return 0, err
	}
	streams = cmp.Or(f.Streams, usual.Total)
	concurrency := min(cmp.Or(f.Concurrency, usual.Concurrency), streams)
	config["total"], config["concurrency"], config["connections"] = streams, concurrency, min(usual.Connections, concurrency)
	config["host"], config["cacert"], config["insecure"] = f.Addr, f.CA, f.CA == ""
	config["data"], config["stream-interval"] = wakes, f.Interval.String()
	if f.TokenFile != nil {
		header := map[string]string{"authorization": "Bearer " + strings.Trim(string(f.TokenFile), "\ufeff \t\r\n")}
		config["metadata"], config["reflect-metadata"] = header, header
	}
	// The file is private. A token on ghz's command line would show in the list of processes.
	file, err := os.CreateTemp("", "ghz-*.json")
	if err != nil {
		return 0, err
	}
	defer func() { _ = os.Remove(file.Name()) }()
	if err := errors.Join(json.NewEncoder(file).Encode(config), file.Close()); err != nil {
		return 0, err
	}
	ghz := exec.CommandContext(ctx, f.Ghz, "--config", file.Name())
	ghz.Stdout, ghz.Stderr = os.Stdout, os.Stderr
	return streams, ghz.Run()
}
