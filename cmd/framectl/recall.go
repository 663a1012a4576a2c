package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/kernelframe/kernelframe/cmd/framectl/internal/endpoint"
	"github.com/kernelframe/kernelframe/cmd/framectl/internal/recall"
	"github.com/kernelframe/kernelframe/cmd/framectl/internal/replay"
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
	err := c.with(func(r replay.Run) (err error) {
		quiz, err = recall.Build(ctx, r, c.Quiz)
		return err
	})
	switch {
	case err != nil:
		return err
	case c.Endpoint.URL != "":
		err = endpoint.Ask(ctx, c.Endpoint, quiz)
	case len(c.Grade) > 0:
		err = quiz.ReadFiles(c.Grade)
	case c.Export == "":
		_, err = fmt.Println(quiz.Describe() + "No model was asked. Add --export DIR, or --endpoint URL --model NAME.")
		return err
	default:
		if err = quiz.Export(c.Export); err == nil {
			_, err = fmt.Printf("%sGive each file in %s to a reader, put the replies in one file, and run this again with --grade FILE in place of --export.\n", quiz.Describe(), c.Export)
		}
		return err
	}
	if err != nil {
		return err
	}
	text, worst := quiz.Grade(c.Margin / 100).Text(c.Mistakes)
	if _, err := fmt.Print(text); err != nil || worst == recall.Pass {
		return err
	}
	return notAPass{worst}
}

type notAPass struct{ recall.Outcome }

func (n notAPass) Error() string { return "the worst verdict is " + n.String() }
