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
)

// Settings decide the quiz. The same trace and settings give the same quiz.
type Settings struct {
	Seed          uint64   `default:"1" help:"Picks the wakes and the questions."`
	Arms          []string `placeholder:"ARM" help:"The arms to show, such as full,compact. All of them by default."`
	Conversations int      `default:"3" help:"Stretches of the trace to ask about."`
	Questions     int      `default:"30" help:"Questions on each topic."`
	Batch         int      `default:"120" help:"The most questions in one prompt."`
	// Options may name sections, keys, cuts, a tokenizer and cache prices. The arms set the rest.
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
	stretches, candidates, err := gather(ctx, service, survey, settings.Conversations, slices.Contains(arms, Checkpointed), random)
	if err != nil {
		return nil, err
	}
	framed := make([]conversations, len(stretches))
	for i, s := range stretches {
		for _, arm := range arms {
			if framed[i][arm], err = arm.frame(ctx, service, survey.within(s)); err != nil {
				return nil, err
			}
		}
		for j := 0; framed[i][Checkpointed] != nil && j < len(candidates[i]); j++ {
			q := &candidates[i][j]
			q.lapse = findLapse(q.Topic, q.known, framed[i][Checkpointed].kinds)
		}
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
		quiz.addPrompts(framed[i], inventReplies(s.last-s.first+1, asked, candidates[i], random), asked, settings.Batch)
	}
	return quiz, nil
}

// gather chooses the stretches, and returns with each the questions that it can end in. With lapses set,
// it chooses up to as many again for those.
func gather(ctx context.Context, service pb.FrameServiceClient, survey *survey, most int, lapses bool, random *rand.Rand) (stretches []stretch, candidates [][]Question, err error) {
	add := func(chosen stretch) error {
		history, err := survey.history(chosen)
		if err != nil {
			return err
		}
		questions := history.candidates(survey.everSeen, random)
		for i := range questions {
			questions[i].conversation = len(stretches)
		}
		stretches, candidates = append(stretches, chosen), append(candidates, questions)
		return nil
	}
	for len(stretches) < most {
		chosen, found := survey.choose(random)
		if !found {
			break
		}
		if err := add(chosen); err != nil {
			return nil, nil, err
		}
	}
	if !lapses {
		return stretches, candidates, nil
	}
	more, err := survey.lapsingStretches(ctx, service, most, random)
	for i := 0; err == nil && i < len(more); i++ {
		err = add(more[i])
	}
	return stretches, candidates, err
}

// conversations is one stretch as each arm shows it.
type conversations [len(armTable)]*conversation

// addPrompts gives every arm the same replies, and shares a stretch's questions out in even batches.
func (q *Quiz) addPrompts(framed conversations, replies []string, questions []Question, batch int) {
	for _, arm := range q.Arms {
		framed[arm].replies = replies
	}
	batches := (len(questions)-1)/batch + 1
	for part := range slices.Chunk(questions, (len(questions)-1)/batches+1) {
		for _, arm := range q.Arms {
			q.Prompts = append(q.Prompts, newPrompt(arm, len(q.Prompts)/len(q.Arms)+1, framed[arm], part))
		}
	}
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
		text += fmt.Sprintf("  %-12s %d tokens of frames, at most %d in one prompt\n", arm, tokens[arm], largest[arm])
	}
	if slices.Contains(q.Arms, Checkpointed) {
		text += fmt.Sprintf("Replies quote from frames that are gone: %d questions are on what then went back, and %d on rows that came and went.\n",
			count(q.Questions, wentBack.has), count(q.Questions, cameAndWent.has))
	}
	return text
}
