package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/kernelframe/kernelframe/cmd/framectl/internal/endpoint"
	"github.com/kernelframe/kernelframe/cmd/framectl/internal/recall"
)

type recallCommand struct {
	traceFlags
	Quiz recall.Settings `embed:"" group:"The quiz"`

	Export string   `group:"By files" xor:"mode" placeholder:"DIR" help:"Write the prompts to a new folder."`
	Grade  []string `group:"By files" xor:"mode" sep:"none" placeholder:"FILE" help:"Grade a file of replies. It may be repeated."`

	Endpoint endpoint.Config `embed:"" group:"By an endpoint"`

	Margin   float64 `group:"Grading" default:"20" placeholder:"POINTS" help:"A pass must rule out a loss of this many points in each band of k and on each topic."`
	Mistakes bool    `group:"Grading" help:"List each wrong answer."`
}

func (c *recallCommand) Validate() error {
	switch {
	case c.Quiz.Conversations < 1 || c.Quiz.Questions < 1 || c.Quiz.Batch < 1 || c.Endpoint.MaxCalls < 1 || c.Endpoint.Timeout <= 0:
		return errors.New("--conversations, --questions, --batch, --max-calls and --timeout must be above 0")
	case !(c.Margin > 0 && c.Margin <= 50):
		return errors.New("--margin must be above 0, and at most 50")
	}
	return nil
}

func (c *recallCommand) Run(ctx context.Context) error {
	var quiz *recall.Quiz
	if err := c.with(func(r run) (err error) {
		quiz, err = recall.Build(ctx, r.service, r.trace, r.options, r.patterns, c.Quiz)
		return err
	}); err != nil {
		return err
	}
	next := "No model was asked. Add --export DIR, or --endpoint URL --model NAME."
	switch {
	case c.Endpoint.URL != "":
		return c.ask(ctx, quiz)
	case len(c.Grade) > 0:
		for _, path := range c.Grade {
			if err := quiz.ReadFile(path); err != nil {
				return err
			}
		}
		return c.report(quiz)
	case c.Export != "":
		if err := quiz.Export(c.Export); err != nil {
			return err
		}
		next = "Give each file in " + c.Export + " to a reader, put the replies in one file, and run this again with --grade FILE in place of --export."
	}
	_, err := fmt.Println(quiz.Describe() + next)
	return err
}

func (c *recallCommand) ask(ctx context.Context, quiz *recall.Quiz) error {
	reader, err := endpoint.New(c.Endpoint)
	if err != nil {
		return err
	}
	fmt.Fprint(os.Stderr, quiz.Describe())
	if err := reader.Run(ctx, quiz); err != nil {
		return err
	}
	return c.report(quiz)
}

func (c *recallCommand) report(quiz *recall.Quiz) error {
	report := quiz.Grade(c.Margin / 100)
	text, worst := report.Text()
	if c.Mistakes {
		text = report.Mistakes() + text
	}
	if _, err := fmt.Print(text); err != nil || worst == recall.Pass {
		return err
	}
	return notAPass(worst)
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
