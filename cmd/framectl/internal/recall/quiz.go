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
)

// Settings decide the quiz. The same trace and settings give the same quiz, and saved replies depend on that.
type Settings struct {
	Seed          uint64 `default:"1" help:"Picks the turns and the questions."`
	Arms          []Arm  `enum:"full,fields,compact,checkpointed" default:"full,fields,compact,checkpointed" help:"The arms to show, such as full,compact."`
	Conversations int    `default:"3" help:"Stretches of the trace to ask about."`
	Questions     int    `default:"30" help:"Questions on each topic."`
	Batch         int    `default:"120" help:"The most questions in one prompt."`
}

// Quiz is the prompts of every arm, and what a reader has said to them.
type Quiz struct {
	// Prompts has each batch of questions for each arm in turn, so that any prefix can be compared.
	Prompts []*Prompt
	// Model, if it is set, is the one that every saved reply must be from.
	Model string

	arms      []Arm // full, then those that are compared with it
	questions []*question
	said      map[Arm]map[int]string // by the question's number
}

// Build makes the quiz of a trace. The options may name sections, keys, cuts, a tokenizer and cache prices.
func Build(ctx context.Context, run replay.Run, settings Settings) (*Quiz, error) {
	quiz := &Quiz{said: map[Arm]map[int]string{}}
	for _, arm := range []Arm{full, fields, compact, checkpointed} {
		if slices.Contains(settings.Arms, arm) {
			quiz.arms, quiz.said[arm] = append(quiz.arms, arm), map[int]string{}
		}
	}
	if len(quiz.arms) < 2 || quiz.arms[0] != full {
		return nil, errors.New("--arms needs full, and at least one arm to compare with it")
	}
	random := rand.New(rand.NewPCG(settings.Seed, 0))
	s := &survey{Run: run, random: random, everSeen: map[string]bool{}}
	err := s.take(ctx)
	if err == nil {
		err = s.chooseAll(ctx, settings.Conversations, slices.Contains(quiz.arms, checkpointed))
	}
	if err != nil {
		return nil, err
	}
	framed := make([]map[Arm]conversation, len(s.chosen))
	for i, part := range s.chosen {
		framed[i] = map[Arm]conversation{}
		for _, arm := range quiz.arms {
			if framed[i][arm], err = s.frame(ctx, arm, part); err != nil {
				return nil, err
			}
		}
	}
	for _, q := range s.candidates {
		q.lapse = q.findLapse(framed[q.conversation][checkpointed])
	}
	if quiz.questions = pick(slices.Clone(s.candidates), settings.Questions, random); len(quiz.questions) == 0 {
		return nil, errors.New("the trace has nothing to ask about: it has no short value or line")
	}
	for i, frames := range framed {
		isHere := func(q *question) bool { return q.conversation == i }
		if asked := where(quiz.questions, isHere); len(asked) > 0 {
			quiz.addPrompts(frames, inventReplies(len(frames[full]), asked, where(s.candidates, isHere), random), asked, settings.Batch)
		}
	}
	return quiz, nil
}

// addPrompts gives every arm the same replies, and shares a stretch's questions out in even batches.
func (z *Quiz) addPrompts(framed map[Arm]conversation, replies []string, questions []*question, batch int) {
	batches := (len(questions)-1)/batch + 1
	for part := range slices.Chunk(questions, (len(questions)-1)/batches+1) {
		for _, arm := range z.arms {
			z.Prompts = append(z.Prompts, newPrompt(arm, len(z.Prompts)/len(z.arms)+1, framed[arm], replies, part))
		}
	}
}

// Describe says how large the quiz is.
func (z *Quiz) Describe() string {
	tokens, largest := map[Arm]int{}, map[Arm]int{}
	for _, p := range z.Prompts {
		tokens[p.arm], largest[p.arm] = tokens[p.arm]+p.tokens, max(largest[p.arm], p.tokens)
	}
	text := fmt.Sprintf("%d questions in %d prompts an arm\n", len(z.questions), len(z.Prompts)/len(z.arms))
	for _, arm := range z.arms {
		text += fmt.Sprintf("  %-12s %d tokens of frames, at most %d in one prompt\n", arm, tokens[arm], largest[arm])
	}
	if slices.Contains(z.arms, checkpointed) {
		text += fmt.Sprintf("Replies quote from frames that are gone: %d questions are on what then went back, and %d on rows that came and went.\n",
			len(where(z.questions, wentBack.has)), len(where(z.questions, cameAndWent.has)))
	}
	return text
}
