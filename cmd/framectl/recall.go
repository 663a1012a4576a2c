package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/kernelframe/kernelframe/cmd/framectl/internal/endpoint"
	"github.com/kernelframe/kernelframe/cmd/framectl/internal/recall"
	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/internal/traces"
)

type recallCommand struct {
	traceFlags
	Seed      uint64 `group:"The quiz" default:"1" help:"Picks the wakes and the questions."`
	Questions int    `group:"The quiz" default:"30" help:"Questions at each k, and of each other kind."`
	Batch     int    `group:"The quiz" default:"120" help:"The most questions in one prompt."`

	Export string   `group:"By files" xor:"mode" placeholder:"DIR" help:"Write the prompts to a new folder."`
	Grade  []string `group:"By files" xor:"mode" sep:"none" placeholder:"FILE" help:"Grade a file of replies. It may be repeated."`

	Endpoint  string        `group:"By an endpoint" xor:"mode" and:"endpoint" placeholder:"URL" help:"The base URL of an OpenAI-compatible API. The trace's state is sent to it."`
	Model     string        `group:"By an endpoint" and:"endpoint" placeholder:"NAME" help:"The model to ask."`
	Answers   string        `group:"By an endpoint" default:"recall-answers.jsonl" help:"Where replies are saved. A run resumes from it."`
	MaxCalls  int           `group:"By an endpoint" default:"60" help:"The most requests in this run, retries included."`
	APIKeyEnv string        `group:"By an endpoint" placeholder:"NAME" help:"The variable that holds the key. Without it, only api.openai.com gets one, from OPENAI_API_KEY."`
	Params    string        `group:"By an endpoint" placeholder:"JSON" help:"More fields for each request, such as temperature."`
	Timeout   time.Duration `group:"By an endpoint" default:"10m" help:"The longest wait for one reply."`

	Margin   float64 `group:"Grading" default:"20" placeholder:"POINTS" help:"A pass must rule out a loss of this many points at each k."`
	Mistakes bool    `group:"Grading" help:"List each wrong answer."`
}

func (c *recallCommand) Validate() error {
	switch {
	case c.Questions < 1 || c.Batch < 1 || c.MaxCalls < 1 || c.Timeout <= 0:
		return errors.New("--questions, --batch, --max-calls and --timeout must be above 0")
	case !(c.Margin > 0 && c.Margin <= 50):
		return errors.New("--margin must be above 0, and at most 50")
	}
	return nil
}

func (c *recallCommand) Run(ctx context.Context) error {
	var quiz *recall.Quiz
	if err := c.with("", func(service pb.FrameServiceClient, wakes *traces.Trace, options *pb.Options) (err error) {
		quiz, err = recall.Build(ctx, service, wakes, recall.Settings{Seed: c.Seed, Questions: c.Questions, Batch: c.Batch, Options: options})
		return err
	}); err != nil {
		return err
	}
	next := "No model was asked. Add --export DIR, or --endpoint URL --model NAME."
	switch {
	case c.Endpoint != "":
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
	reader, err := endpoint.New(endpoint.Config{
		URL: c.Endpoint, Model: c.Model, KeyEnv: c.APIKeyEnv, Params: c.Params, MaxCalls: c.MaxCalls, Timeout: c.Timeout,
	})
	if err != nil {
		return err
	}
	fmt.Fprint(os.Stderr, quiz.Describe())
	answers, err := reader.Run(ctx, quiz, c.Answers, os.Stderr)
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
