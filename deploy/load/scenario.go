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
	"strings"

	"google.golang.org/protobuf/encoding/protojson"

	"github.com/kernelframe/kernelframe/traces"
)

//go:embed ghz.json
var baseConfig []byte

// scenario is ghz.json with a target, credentials and the wakes filled in.
type scenario struct {
	config         map[string]any
	streams, wakes int
}

func newScenario(f flags) (*scenario, error) {
	var config map[string]any
	var base struct{ Total, Concurrency, Connections int }
	if err := errors.Join(json.Unmarshal(baseConfig, &config), json.Unmarshal(baseConfig, &base)); err != nil {
		return nil, err
	}
	wakes, err := readWakes(f.Trace, f.Requests)
	if err != nil {
		return nil, err
	}
	streams := cmp.Or(f.Streams, base.Total)
	concurrency := min(cmp.Or(f.Concurrency, base.Concurrency), streams)
	config["total"], config["concurrency"], config["connections"] = streams, concurrency, min(base.Connections, concurrency)
	config["host"], config["cacert"], config["insecure"] = f.Addr, f.CA, f.CA == ""
	config["stream-interval"] = f.Interval.String()
	config["data"] = wakes // ghz sends a whole array on each stream
	if f.TokenFile != "" {
		token, err := os.ReadFile(f.TokenFile)
		if err != nil {
			return nil, err
		}
		header := map[string]string{"authorization": "Bearer " + strings.Trim(string(token), "\ufeff \t\r\n")}
		config["metadata"], config["reflect-metadata"] = header, header
	}
	return &scenario{config, streams, len(wakes)}, nil
}

func readWakes(path string, requests bool) (wakes []json.RawMessage, err error) {
	all, err := traces.ReadAll(path, requests)
	if err != nil {
		return nil, err
	}
	wakes = make([]json.RawMessage, len(all))
	for i, request := range all {
		if wakes[i], err = protojson.Marshal(request); err != nil {
			return nil, err
		}
	}
	return wakes, nil
}

// run hands ghz a private file, since a token on its command line would show in the list of processes.
func (s *scenario) run(ctx context.Context, program string) error {
	file, err := os.CreateTemp("", "ghz-*.json")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(file.Name()) }()
	if err := errors.Join(json.NewEncoder(file).Encode(s.config), file.Close()); err != nil {
		return err
	}
	ghz := exec.CommandContext(ctx, program, "--config", file.Name())
	ghz.Stdout, ghz.Stderr = os.Stdout, os.Stderr
	if err := ghz.Run(); err != nil {
		return fmt.Errorf("ghz: %w", err)
	}
	return nil
}
