// Command frames times frame-server beside two reference servers, on the same requests and in one
// run. Each server is a process of its own, and the client waits for each response.
package main

import (
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/alecthomas/kong"
)

type compareCommand struct {
	Server  string         `required:"" type:"existingfile" help:"The frame-server binary."`
	Traces  []string       `arg:"" type:"existingfile" help:"Traces of JSON states. A NAME.requests.jsonl beside one is timed too."`
	Time    time.Duration  `default:"2s" help:"How long to time each server on each workload."`
	Rounds  int            `default:"4" help:"In how many turns the servers share that time."`
	Streams int            `default:"1" help:"How many streams run at once, each in lock step."`
	Only    *regexp.Regexp `default:"." help:"Time only the workloads whose names match this pattern."`
}

func main() {
	var commands struct {
		Compare   compareCommand   `cmd:"" default:"withargs"`
		Commands  commandsCommand  `cmd:"" help:"Time the start of frame-server, and framectl."`
		Reference referenceCommand `cmd:"" hidden:""`
	}
	cli := kong.Parse(&commands)
	cli.FatalIfErrorf(cli.Run())
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (c *compareCommand) Run() error {
	var servers []*server
	for _, name := range []string{ours, echo, merge} {
		s := start(name, c.Server)
		defer s.Kill()
		servers = append(servers, s)
	}
	fmt.Println("| Workload | Server | CPU, µs | Ours ÷ this | Frames/s | p50, µs | p99, µs | Allocations |\n|---|---|--:|--:|--:|--:|--:|--:|")
	for _, w := range loadWorkloads(c.Traces) {
		if c.Only.MatchString(w.name) {
			c.compare(w, servers)
		}
	}
	return nil
}

// compare lets the servers take turns, so that a slow spell of the machine falls on them all.
func (c *compareCommand) compare(w *workload, servers []*server) {
	if !w.compared {
		servers = servers[:2]
	}
	var results []result
	for round := range c.Rounds + 1 {
		if round <= 1 { // round 0 only warms up the connection and the heap, on laps that are not used again
			results = make([]result, len(servers))
		}
		for i, s := range servers {
			results[i].measure(s, w, round, c.Streams, c.Time/time.Duration(c.Rounds))
		}
	}
	for i, r := range results {
		slices.Sort(r.latencies)
		frames := len(r.latencies)
		fmt.Printf("| %s | %s | %.1f | %.3f | %.0f | %d | %d | %.0f |\n", w.name, servers[i].name,
			r.cpuPerFrame(), results[0].cpuPerFrame()/r.cpuPerFrame(), float64(frames)/r.elapsed.Seconds(),
			r.latencies[frames/2].Microseconds(), r.latencies[frames*99/100].Microseconds(), r.allocations/float64(frames))
	}
}
