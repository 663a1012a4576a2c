package bill

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/kernelframe/kernelframe/cmd/framectl/internal/replay"
	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/prompt"
)

const question, questionTokens = `{"role":"user","content":"Please go on."}`, 4

// autoAgent calls prepare as a client does, and answers it as a provider would. Every model is asked through
// Chat Completions, since the plan goes by the model's name and not by the shape of the request.
type autoAgent struct {
	Terms
	replay.Stream[pb.PromptStreamRequest, pb.PromptStreamResponse]
	cache   cache
	counter *counter
	options *pb.Options // of the stream
	now     time.Time
	workers []pb.Observation // each one's last turn

	messages uint32
	frames   []storedFrame
	leftOut  int // the oldest frames, which the last request did not have
}

// storedFrame is a frame's tokens, and those of the other messages before it.
type storedFrame struct{ tokens, after int }

func (a *autoAgent) frame(ctx context.Context, turn int, given *pb.FrameStreamRequest) (*pb.FrameStreamResponse, error) {
	r, worker := a.stateless(turn), &a.workers[turn%len(a.workers)]
	if r.same == 0 {
		a.messages, a.frames, a.leftOut = 0, nil, 0
		if err := a.keep(ctx, `{"role":"system","content":"`+filler(a.PromptTokens)+`"}`); err != nil {
			return nil, err
		}
	}
	a.now = a.now.Add(a.TurnGap)
	state := &pb.FrameStreamRequest{State: given.GetState(), Clock: &pb.Clock{Vantage: timestamppb.New(a.now)}}
	if options := cmp.Or(given.GetOptions(), &pb.Options{}); !proto.Equal(options, a.options) {
		a.options, state.Options = options, proto.CloneOf(options)
		if state.Options.Policy = pb.CachePolicy_CACHE_POLICY_AUTO; a.CacheRead != nil || a.CacheWrite != nil {
			a.givePrices(state.GetOptions())
		}
	}
	prepared, err := a.Exchange(ctx, &pb.PromptStreamRequest{
		Turn: state, Provider: string(prompt.OpenAIChat), RequestJson: "{}", Unchanged: a.messages, Messages: []string{question},
		Placing: &pb.Placing{Model: a.Model, NoLegend: a.NoLegend}, Memory: worker.GetMemory(), ResponseJson: worker.GetResponseJson(),
	})
	if err != nil {
		return nil, err
	} else if refusal := prepared.GetRefusal(); refusal != nil {
		return nil, errors.New(refusal.GetMessage())
	}
	if len(prepared.GetKeep()) == 0 && !slices.ContainsFunc(prepared.GetSend(), func(e *pb.Edit) bool { return e.GetPurpose() == pb.Purpose_PURPOSE_FRAME }) {
		prepared.Frame.Tokens.KernelSent, prepared.Frame.Tokens.Text = 0, 0 // the history shows this state already
	}
	worker.Memory, worker.ResponseJson = prepared.GetMemory(), a.answer(ctx, r, prepared)
	prepared.Frame.LandsAt = nil // the clock is ours, and not the trace's
	return prepared.GetFrame(), a.keep(ctx, a.messagesOf(prepared)...)
}

// answer bills the request that the edits make, and returns the provider's response.
func (a *autoAgent) answer(ctx context.Context, r request, prepared *pb.PromptStreamResponse) string {
	leftOut, asked := len(prepared.GetLeaveOut()), usual
	if a.cache.HasMarkers {
		asked = unmarked
	}
	for _, edit := range prepared.GetSend() {
		path, value := edit.GetPath(), edit.GetValueJson()
		switch purpose := edit.GetPurpose(); {
		case purpose == pb.Purpose_PURPOSE_LEGEND:
			legend, _ := jsontext.AppendUnquote(nil, value) // the system message is a string, so this is one too
			r.system += a.counter.text(ctx, legend)
		case purpose == pb.Purpose_PURPOSE_LEAVE_OUT && edit.GetOperation() == pb.Operation_OPERATION_REMOVE:
			leftOut++
		case purpose == pb.Purpose_PURPOSE_MARKER && edit.GetOperation() == pb.Operation_OPERATION_SET && path[0] == "messages" && path[1] != "0":
			if asked = max(asked, usual); strings.Contains(value, `"1h"`) {
				asked = anHour
			}
		}
	}
	leftOut = min(leftOut, len(a.frames))
	words := r.history - questionTokens
	for _, frame := range a.frames[leftOut:] {
		r.history, r.same = r.history+frame.tokens, r.same+frame.tokens
	}
	if leftOut > a.leftOut {
		r.same = a.frames[a.leftOut].after
	}
	a.leftOut = leftOut
	if tokens := int(prepared.GetFrame().GetTokens().GetText()); prepared.GetFrame().GetTransient() {
		r.passing = tokens
	} else if tokens > 0 {
		r.history, a.frames = r.history+tokens, append(a.frames, storedFrame{tokens, words})
	}
	read, written := a.cache.charge(r, asked)
	if !a.cache.HasMarkers {
		written = 0 // such a provider does not say
	}
	return fmt.Sprintf(`{"usage":{"prompt_tokens":%d,"prompt_tokens_details":{"cached_tokens":%d,"cache_write_tokens":%d}}}`,
		r.system+r.history+r.passing, read, written)
}

// messagesOf returns what a turn adds to the history.
func (a *autoAgent) messagesOf(prepared *pb.PromptStreamResponse) []string {
	reply := `{"role":"assistant","content":"` + filler(a.TurnTokens) + `"}`
	if a.cache.Binds {
		reply = `{"thinking_blocks":[{"type":"thinking","thinking":"","signature":"signed"}],` + reply[1:]
	}
	switch edits := prepared.GetKeep(); len(edits) {
	case 0:
		return []string{question, reply}
	case 1:
		return []string{edits[0].GetValueJson(), question, reply}
	default: // roles must alternate, so the frame is a part of the question
		return []string{`{"role":"user","content":[{"type":"text","text":"Please go on."},` + edits[len(edits)-1].GetValueJson() + `]}`, reply}
	}
}

// keep sends messages by themselves, as a keyframe and the next state could be too much for one request.
func (a *autoAgent) keep(ctx context.Context, messages ...string) error {
	_, err := a.Exchange(ctx, &pb.PromptStreamRequest{Action: pb.Action_ACTION_READ, Unchanged: a.messages, Messages: messages})
	a.messages += uint32(len(messages))
	return err
}

func filler(tokens int) string { return strings.Repeat(" a", tokens) }
