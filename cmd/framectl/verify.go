package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/kernelframe/kernelframe/cmd/framectl/internal/verify"
	"github.com/kernelframe/kernelframe/traces"
)

type verifyCommand struct {
	Frames   string `arg:"" help:"A file of responses, as replay --json prints them, or - for standard input."`
	Trace    string `help:"The trace that the frames came from. Each kernel must then equal its state."`
	Requests bool   `help:"The trace holds whole requests, as protojson."`
	optionFlags
}

func (c *verifyCommand) Run() error {
	if c.Frames == "-" && c.Trace == "-" {
		return errors.New("the frames and the trace cannot both come from standard input")
	}
	options, err := c.parse("", "")
	if err != nil {
		return err
	}
	if options != nil && c.Trace == "" {
		return errors.New("options say how to cut the trace, so they need --trace")
	}
	frames, err := traces.OpenValues(c.Frames)
	if err != nil {
		return err
	}
	defer frames.Close()
	var wakes *traces.Trace
	if c.Trace != "" {
		if wakes, err = traces.Open(c.Trace, c.Requests); err != nil {
			return err
		}
		defer wakes.Close()
		defer func() { warn(wakes.Warnings()) }()
		wakes.Redacts = len(options.GetRedact()) > 0
	}
	result, err := verify.Run(frames, wakes, options)
	if err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "all %d frames compose\n", result.Frames)
	_, err = os.Stdout.Write(result.Complete)
	return err
}
