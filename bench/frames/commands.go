package main

import (
	"bytes"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
)

type commandsCommand struct {
	Server   string   `required:"" type:"existingfile" help:"The frame-server binary."`
	Framectl string   `required:"" type:"existingfile" help:"The framectl binary."`
	Traces   []string `arg:"" type:"existingfile"`
	Runs     int      `default:"9" help:"The median of this many runs is given."`
}

func (c *commandsCommand) Run() error { //nolint:unparam // kong wants an error
	ready := c.median(func() error {
		s := start(ours, c.Server)
		defer s.Kill()
		return new(lockStep).run(s.client, false, &pb.FrameStreamRequest{State: &pb.FrameStreamRequest_StateJson{StateJson: "{}"}})
	})
	fmt.Printf("From starting frame-server to its first frame: %d ms\n\n", ready)
	fmt.Println("| Trace | replay, ms | with --no-advice | verify --trace, ms |\n|---|--:|--:|--:|")
	for _, trace := range c.Traces {
		frames := must(exec.Command(c.Framectl, "replay", "--json", trace).Output())
		framectl := func(args ...string) int64 {
			return c.median(func() error {
				command := exec.Command(c.Framectl, append(args, trace)...)
				command.Stdin = bytes.NewReader(frames)
				return command.Run()
			})
		}
		fmt.Printf("| %s | %d | %d | %d |\n", filepath.Base(trace), framectl("replay"), framectl("replay", "--no-advice"), framectl("verify", "-", "--trace"))
	}
	return nil
}

func (c *commandsCommand) median(job func() error) (milliseconds int64) {
	times := make([]time.Duration, max(c.Runs, 1))
	for i := range times {
		start := time.Now()
		must(0, job())
		times[i] = time.Since(start)
	}
	slices.Sort(times)
	return times[len(times)/2].Milliseconds()
}
