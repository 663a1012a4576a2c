// Package recall measures whether a model reads deltas as well as it reads complete kernels. It builds
// a seeded quiz from a trace, and grades the replies.
package recall

import (
	"cmp"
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
	Seed      uint64 `default:"1" help:"Picks the wakes and the questions."`
	Questions int    `default:"30" help:"Questions at each k, and of each other kind."`
	Batch     int    `default:"120" help:"The most questions in one prompt."`
	// Options may name sections, keys and a tokenizer. The arms set the rest.
	Options *pb.Options `kong:"-"`
}

// Quiz is the prompts of every arm.
type Quiz struct {
	Questions []Question // by number
	// Prompts has each batch of questions for each arm in turn, so that any prefix can be compared.
	Prompts []Prompt
	// Resent counts the questions by k whose field a keyframe of the fields arm has sent again since.
	Resent int
}

// Build makes the quiz of a trace.
func Build(ctx context.Context, service pb.FrameServiceClient, trace replay.Source, settings Settings) (*Quiz, error) {
	survey, err := takeSurvey(ctx, service, trace, settings.Options)
	if err != nil {
		return nil, err
	}
	random := rand.New(rand.NewPCG(settings.Seed, 0))
	stretches, candidates, err := gather(survey, settings.Questions, random)
	if err != nil {
		return nil, err
	}
	quiz := &Quiz{Questions: pick(candidates, settings.Questions, random)}
	if len(quiz.Questions) == 0 {
		return nil, errors.New("the trace has no field to ask about: nothing inside a list without ids has a name (see keys in --options)")
	}
	for rest := quiz.Questions; len(rest) > 0; {
		conversation := rest[0].conversation
		count, _ := slices.BinarySearchFunc(rest, conversation+1, func(q Question, c int) int { return q.conversation - c })
		s := stretches[conversation]
		if err := quiz.addPrompts(ctx, service, survey.wakes[s.first():s.last+1], rest[:count], settings.Batch); err != nil {
			return nil, err
		}
		rest = rest[count:]
	}
	return quiz, nil
}

// gather adds conversations, longest first, until every k has its questions or the trace has no more.
func gather(survey *survey, each int, random *rand.Rand) (stretches []stretch, candidates []Question, err error) {
	var wanted byTopic
	for _, topic := range topics {
		wanted[topic] = each
	}
	var builder kernel.Builder
	for _, k := range slices.Backward(ks) {
		for wanted[k] > 0 {
			chosen, found := survey.choose(k, &wanted, random)
			if !found {
				break
			}
			history := newHistory()
			for i := chosen.first(); i <= chosen.last; i++ {
				state, err := readState(&builder, survey.wakes[i].request)
				if err != nil {
					return nil, nil, fmt.Errorf("wake %d: %w", i+1, err)
				}
				history.add(state)
			}
			for _, question := range history.candidates(survey.everSeen, random) {
				question.conversation = len(stretches)
				wanted[question.Topic]--
				candidates = append(candidates, question)
			}
			stretches = append(stretches, chosen)
		}
	}
	return stretches, candidates, nil
}

// pick draws each topic's questions, the hardest first, and numbers them in a shuffled order.
func pick(candidates []Question, each int, random *rand.Rand) (picked []Question) {
	shuffle := func(q []Question) { random.Shuffle(len(q), func(i, j int) { q[i], q[j] = q[j], q[i] }) }
	ease := func(q Question) int {
		switch {
		case len(q.Earlier) > 0:
			return 0
		case q.moved:
			return 1
		}
		return 2
	}
	shuffle(candidates)
	slices.SortStableFunc(candidates, func(a, b Question) int { return cmp.Compare(ease(a), ease(b)) })
	var taken byTopic
	for _, question := range candidates {
		if taken[question.Topic]++; taken[question.Topic] <= each {
			picked = append(picked, question)
		}
	}
	shuffle(picked)
	slices.SortStableFunc(picked, func(a, b Question) int { return cmp.Compare(a.conversation, b.conversation) })
	for i := range picked {
		picked[i].Number = i + 1
	}
	return picked
}

// addPrompts frames one conversation for each arm, and shares its questions out in even batches.
func (q *Quiz) addPrompts(ctx context.Context, service pb.FrameServiceClient, wakes []surveyedWake, questions []Question, batch int) error {
	var conversations [len(Arms)]*conversation
	for _, arm := range Arms {
		var err error
		if conversations[arm], err = arm.frame(ctx, service, wakes); err != nil {
			return err
		}
	}
	if conversations[Compact].deltas != len(wakes)-1 {
		return errors.New("the compact arm has a keyframe inside a conversation, so k would be wrong")
	}
	for _, question := range questions {
		if question.Topic <= OtherK && question.age > conversations[Fields].deltas {
			q.Resent++
		}
	}
	batches := (len(questions)-1)/batch + 1
	for part := range slices.Chunk(questions, (len(questions)-1)/batches+1) {
		for _, arm := range Arms {
			q.Prompts = append(q.Prompts, newPrompt(arm, len(q.Prompts)/len(Arms)+1, conversations[arm], part))
		}
	}
	return nil
}

// Describe says how large the quiz is.
func (q *Quiz) Describe() string {
	var tokens, largest [len(Arms)]int
	for _, prompt := range q.Prompts {
		tokens[prompt.Arm] += prompt.tokens
		largest[prompt.Arm] = max(largest[prompt.Arm], prompt.tokens)
	}
	text := fmt.Sprintf("%d questions in %d prompts an arm\n", len(q.Questions), len(q.Prompts)/len(Arms))
	for _, arm := range Arms {
		text += fmt.Sprintf("  %-8s %d tokens of frames, at most %d in one prompt\n", arm, tokens[arm], largest[arm])
	}
	return text
}
