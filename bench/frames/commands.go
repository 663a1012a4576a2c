package main

import (
	"bytes"
	"fmt"
	"io"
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

func (c *commandsCommand) Run(out io.Writer) error {
	ready, err := c.median(c.startToFirstFrame)
	if err == nil {
		_, err = fmt.Fprintf(out, "From starting frame-server to its first frame: %d ms\n\n"+
			"| Trace | replay, ms | with --no-advice | verify --trace, ms |\n|---|--:|--:|--:|\n", ready)
	}
	for i := 0; i < len(c.Traces) && err == nil; i++ {
		err = c.timeFramectl(out, c.Traces[i])
	}
	return err
}

func (c *commandsCommand) startToFirstFrame() error {
	s, err := start(ours, c.Server)
	if err != nil {
		return err
	}
	defer s.Kill()
	return new(lockStep).exchange(s.client, &pb.FrameStreamRequest{State: &pb.FrameStreamRequest_StateJson{StateJson: "{}"}})
}

func (c *commandsCommand) timeFramectl(out io.Writer, trace string) error {
	frames, err := exec.Command(c.Framectl, "replay", "--json", trace).Output()
	if err != nil {
		return err
	}
	replay, err := c.median(func() error { return exec.Command(c.Framectl, "replay", trace).Run() })
	if err != nil {
		return err
	}
	plain, err := c.median(func() error { return exec.Command(c.Framectl, "replay", "--no-advice", trace).Run() })
	if err != nil {
		return err
	}
	verify, err := c.median(func() error {
		command := exec.Command(c.Framectl, "verify", "-", "--trace", trace)
		command.Stdin = bytes.NewReader(frames)
		return command.Run()
	})
	if err == nil {
		_, err = fmt.Fprintf(out, "| %s | %d | %d | %d |\n", filepath.Base(trace), replay, plain, verify)
	}
	return err
}

func (c *commandsCommand) median(job func() error) (milliseconds int64, err error) {
	times := make([]time.Duration, max(c.Runs, 1))
	for i := range times {
		start := time.Now()
		if err := job(); err != nil {
			return 0, err
		}
		times[i] = time.Since(start)
	}
	slices.Sort(times)
	return times[len(times)/2].Milliseconds(), nil
}
