// Command frames times frame-server beside three reference servers, on the same requests and in one
// run. Each server is a process of its own, and the client waits for each response.
package main

import (
	"fmt"
	"io"
	"os"
	"regexp"
	"time"

	"github.com/alecthomas/kong"
)

type compareCommand struct {
	Server  string        `required:"" type:"existingfile" help:"The frame-server binary."`
	Traces  []string      `arg:"" type:"existingfile" help:"Traces of JSON states. A NAME.requests.jsonl beside one is timed too."`
	Time    time.Duration `default:"2s" help:"How long to time each server on each workload."`
	Rounds  int           `default:"4" help:"In how many turns the servers share that time."`
	Streams int           `default:"1" help:"How many streams run at once, each in lock step."`
	Stock   bool          `default:"true" negatable:"" help:"Time the server made of stock parts too. With many streams it takes minutes."`
	Only    string        `help:"Time only the workloads whose names match this pattern."`
}

func main() {
	var commands struct {
		Compare   compareCommand   `cmd:"" default:"withargs"`
		Commands  commandsCommand  `cmd:"" help:"Time the start of frame-server, and framectl."`
		Reference referenceCommand `cmd:"" hidden:""`
	}
	cli := kong.Parse(&commands, kong.BindTo(os.Stdout, (*io.Writer)(nil)))
	cli.FatalIfErrorf(cli.Run())
}

func (c *compareCommand) Run(out io.Writer) error {
	only, err := regexp.Compile(c.Only)
	if err != nil {
		return err
	}
	workloads, err := loadWorkloads(c.Traces)
	if err != nil {
		return err
	}
	var servers []*server
	for _, name := range []string{ours, echo, merge, stock} {
		s, err := start(name, c.Server)
		if err != nil {
			return err
		}
		defer s.Kill()
		servers = append(servers, s)
	}
	if _, err := io.WriteString(out, tableHeader); err != nil {
		return err
	}
	for _, w := range workloads {
		if !only.MatchString(w.name) {
			continue
		}
		results, err := c.compare(w, servers)
		if err != nil {
			return fmt.Errorf("%s: %w", w.name, err)
		}
		if _, err := io.WriteString(out, tableRows(w.name, results)); err != nil {
			return err
		}
	}
	return nil
}

// compare lets the servers take turns, so that a slow spell of the machine falls on them all.
func (c *compareCommand) compare(w *workload, all []*server) ([]*result, error) {
	var results []*result
	for _, s := range all {
		if w.compared && (c.Stock || s.name != stock) || s.name == ours || s.name == echo {
			results = append(results, &result{server: s})
		}
	}
	for round := range c.Rounds + 1 {
		for _, r := range results {
			if round == 0 { // warms up the connection and the heap, on laps that are not used again
				r = &result{server: r.server}
			}
			if err := r.measure(w, round, c.Streams, c.Time/time.Duration(c.Rounds)); err != nil {
				return nil, fmt.Errorf("%s: %w", r.server.name, err)
			}
		}
	}
	return results, nil
}
