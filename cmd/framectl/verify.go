package main

import (
	"errors"
	"fmt"
	"os"

	"google.golang.org/protobuf/proto"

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
	options, err := c.parse()
	if err != nil {
		return err
	}
	if proto.Size(options) > 0 && c.Trace == "" {
		return errors.New("options say how to cut the trace, so they need --trace")
	}
	trace := &traces.Trace{Path: c.Trace, Requests: c.Requests}
	count, complete, err := verify.Run(c.Frames, trace, options)
	if warn(trace.Warnings...); err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "all %d frames compose\n", count)
	_, err = os.Stdout.Write(complete)
	return err
}
