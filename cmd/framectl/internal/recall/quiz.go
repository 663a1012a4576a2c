// Package recall measures whether a model reads deltas as well as it reads complete kernels. It builds
// a seeded quiz from a trace, and grades the replies.
package recall

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/kernelframe/kernelframe/cmd/framectl/internal/replay"
	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/kernel"
)

// Settings decide the quiz. The same trace and settings give the same quiz.
type Settings struct {
	Seed          uint64   `default:"1" help:"Picks the wakes and the questions."`
	Arms          []string `placeholder:"ARM" help:"The arms to show, such as full,compact. All of them by default."`
	Conversations int      `default:"3" help:"Stretches of the trace to ask about."`
	Questions     int      `default:"30" help:"Questions on each topic."`
	Batch         int      `default:"120" help:"The most questions in one prompt."`
	// Options may name sections, keys and a tokenizer. The arms set the rest.
	Options *pb.Options `kong:"-"`
}

// Quiz is the prompts of every arm.
type Quiz struct {
	Arms      []Arm      // Full, then those that are compared with it
	Questions []Question // by number
	// Prompts has each batch of questions for each arm in turn, so that any prefix can be compared.
	Prompts []Prompt
}

// Build makes the quiz of a trace.
func Build(ctx context.Context, service pb.FrameServiceClient, trace replay.Source, settings Settings) (*Quiz, error) {
	arms, err := armsNamed(settings.Arms)
	if err != nil {
		return nil, err
	}
	survey, err := takeSurvey(ctx, service, trace, settings.Options)
	if err != nil {
		return nil, err
	}
	random := rand.New(rand.NewPCG(settings.Seed, 0))
	stretches, candidates, err := gather(survey, settings.Conversations, random)
	if err != nil {
		return nil, err
	}
	quiz := &Quiz{Arms: arms, Questions: pick(slices.Concat(candidates...), settings.Questions, random)}
	if len(quiz.Questions) == 0 {
		return nil, errors.New("the trace has nothing to ask about: it has no short value or line")
	}
	for i, s := range stretches {
		asked := slices.DeleteFunc(slices.Clone(quiz.Questions), func(q Question) bool { return q.conversation != i })
		if len(asked) == 0 {
			continue
		}
		wakes := survey.wakes[s.first : s.last+1]
		if err := quiz.addPrompts(ctx, service, wakes, inventReplies(len(wakes), asked, candidates[i], random), asked, settings.Batch); err != nil {
			return nil, err
		}
	}
	return quiz, nil
}

// gather chooses the stretches, and returns with each the questions that it can end in.
func gather(survey *survey, most int, random *rand.Rand) (stretches []stretch, candidates [][]Question, err error) {
	var builder kernel.Builder
	for len(stretches) < most {
		chosen, found := survey.choose(random)
		if !found {
			break
		}
		history := &history{byText: map[string]*record{}}
		for i := chosen.first; i <= chosen.last; i++ {
			state, err := readState(&builder, survey.wakes[i].request)
			if err != nil {
				return nil, nil, fmt.Errorf("wake %d: %w", i+1, err)
			}
			history.add(state)
		}
		questions := history.candidates(survey.everSeen, random)
		for i := range questions {
			questions[i].conversation = len(stretches)
		}
		stretches, candidates = append(stretches, chosen), append(candidates, questions)
	}
	return stretches, candidates, nil
}

// addPrompts frames one conversation for each arm, and shares its questions out in even batches.
func (q *Quiz) addPrompts(ctx context.Context, service pb.FrameServiceClient, wakes []surveyedWake, replies []string, questions []Question, batch int) error {
	var conversations [len(armTable)]*conversation
	for _, arm := range q.Arms {
		var err error
		if conversations[arm], err = arm.frame(ctx, service, wakes, replies); err != nil {
			return err
		}
	}
	batches := (len(questions)-1)/batch + 1
	for part := range slices.Chunk(questions, (len(questions)-1)/batches+1) {
		for _, arm := range q.Arms {
			q.Prompts = append(q.Prompts, newPrompt(arm, len(q.Prompts)/len(q.Arms)+1, conversations[arm], part))
		}
	}
	return nil
}

// Describe says how large the quiz is.
func (q *Quiz) Describe() string {
	var tokens, largest [len(armTable)]int
	for _, prompt := range q.Prompts {
		tokens[prompt.Arm] += prompt.tokens
		largest[prompt.Arm] = max(largest[prompt.Arm], prompt.tokens)
	}
	text := fmt.Sprintf("%d questions in %d prompts an arm\n", len(q.Questions), len(q.Prompts)/len(q.Arms))
	for _, arm := range q.Arms {
		text += fmt.Sprintf("  %-8s %d tokens of frames, at most %d in one prompt\n", arm, tokens[arm], largest[arm])
	}
	return text
}
