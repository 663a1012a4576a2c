package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/kernelframe/kernelframe/internal/connect"
	"github.com/kernelframe/kernelframe/internal/recall"
	"github.com/kernelframe/kernelframe/internal/trace"
)

type recallCommand struct {
	Trace     string `arg:"" help:"A file of JSON states, one after another, or - for standard input."`
	Requests  bool   `help:"The trace holds whole requests, as protojson."`
	Options   string `placeholder:"JSON" help:"The stream's options, as protojson."`
	Seed      uint64 `group:"The quiz" default:"1" help:"Picks the wakes and the questions."`
	Questions int    `group:"The quiz" default:"30" help:"Questions at each k, and of each other kind."`
	Batch     int    `group:"The quiz" default:"120" help:"The most questions in one prompt."`

	Export   string   `group:"By files" xor:"mode" placeholder:"DIR" help:"Write the prompts to a new folder."`
	Grade    []string `group:"By files" xor:"mode" sep:"none" placeholder:"FILE" help:"Grade a file of replies. It may be repeated."`
	Margin   float64  `group:"Grading" default:"20" placeholder:"POINTS" help:"A pass must rule out a loss of this many points at each k."`
	Mistakes bool     `group:"Grading" help:"List each wrong answer."`
}

func (c *recallCommand) Validate() error {
	switch {
	case c.Questions < 1 || c.Batch < 1:
		return errors.New("--questions and --batch must be at least 1")
	case !(c.Margin > 0 && c.Margin <= 50):
		return errors.New("--margin must be above 0, and at most 50")
	}
	return nil
}

func (c *recallCommand) Run(ctx context.Context) error {
	quiz, err := c.build(ctx)
	if err != nil {
		return err
	}
	answers := recall.NewAnswers(quiz)
	switch {
	case c.Export != "":
		if err := quiz.Export(c.Export); err != nil {
			return err
		}
		_, err = fmt.Printf("%sGive each file in %s to a reader, put the replies in one file, and run this again with --grade FILE.\n", quiz.Describe(), c.Export)
		return err
	case len(c.Grade) == 0:
		_, err = fmt.Printf("%sNo model was asked. Add --export DIR.\n", quiz.Describe())
		return err
	}
	for _, path := range c.Grade {
		if err := answers.ReadFile(path); err != nil {
			return err
		}
	}
	return c.report(recall.Grade(answers, c.Margin/100))
}

func (c *recallCommand) build(ctx context.Context) (*recall.Quiz, error) {
	options, err := trace.ParseOptions(c.Options, "")
	if err != nil {
		return nil, err
	}
	wakes, err := trace.Open(c.Trace, c.Requests)
	if err != nil {
		return nil, err
	}
	defer wakes.Close()
	service, closeService, err := connect.Service("")
	if err != nil {
		return nil, err
	}
	defer closeService()
	return recall.Build(ctx, service, wakes, recall.Settings{Seed: c.Seed, Questions: c.Questions, Batch: c.Batch, Options: options})
}

func (c *recallCommand) report(report *recall.Report) error {
	if c.Mistakes {
		if err := report.WriteMistakes(os.Stdout); err != nil {
			return err
		}
	}
	if err := report.Write(os.Stdout); err != nil || report.Worst() == recall.Pass {
		return err
	}
	return notAPass(report.Worst())
}

// notAPass gives a verdict an exit status of its own, so that a script can tell it from an error.
type notAPass recall.Outcome

func (n notAPass) Error() string { return "the worst verdict is " + recall.Outcome(n).String() }

func (n notAPass) ExitCode() int {
	if recall.Outcome(n) == recall.Fail {
		return 2
	}
	return 3
}
