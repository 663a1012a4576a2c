package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/kernelframe/kernelframe/cmd/framectl/internal/endpoint"
	"github.com/kernelframe/kernelframe/cmd/framectl/internal/recall"
	"github.com/kernelframe/kernelframe/cmd/framectl/internal/replay"
	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/traces"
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
	if err := c.with("", "", func(service *replay.PatternWatch, wakes *traces.Trace, options *pb.Options) (err error) {
		c.Quiz.Options = options
		quiz, err = recall.Build(ctx, service, wakes, c.Quiz)
		return err
	}); err != nil {
		return err
	}
	next := "No model was asked. Add --export DIR, or --endpoint URL --model NAME."
	switch {
	case c.Endpoint.URL != "":
		return c.ask(ctx, quiz)
	case len(c.Grade) > 0:
		return c.grade(quiz)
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
	answers, err := reader.Run(ctx, quiz, c.Endpoint.Answers, os.Stderr)
	if err != nil {
		return err
	}
	return c.report(answers)
}

func (c *recallCommand) grade(quiz *recall.Quiz) error {
	answers := recall.NewAnswers(quiz)
	for _, path := range c.Grade {
		if err := answers.ReadFile(path); err != nil {
			return err
		}
	}
	return c.report(answers)
}

func (c *recallCommand) report(answers *recall.Answers) error {
	report := recall.Grade(answers, c.Margin/100)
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
