package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"google.golang.org/protobuf/proto"

	"github.com/kernelframe/kernelframe"
	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/prompt"
	"github.com/kernelframe/kernelframe/service/internal/metrics"
)

// prompts is a PromptStream.
type prompts struct {
	prompt.Conversation
	stream
	hasLegend   bool
	optionBytes int
}

// Footprint adds the options, which the conversation counts only once it has made a frame with them.
func (c *prompts) Footprint() kernelframe.Footprint {
	kept := c.Conversation.Footprint()
	kept.Bytes += c.optionBytes
	return kept
}

var misses = map[prompt.Miss]pb.Miss{
	prompt.NoKeyframe: pb.Miss_MISS_NO_KEYFRAME, prompt.FrameMissing: pb.Miss_MISS_FRAME_MISSING, prompt.ForeignFrame: pb.Miss_MISS_FOREIGN_FRAME,
}

func (s *frameService) PromptStream(call pb.FrameService_PromptStreamServer) error {
	c := &prompts{Conversation: prompt.Conversation{Limits: s.limits}, stream: s.newStream(callerOf(call.Context()).Name)}
	return serve(call, &c.stream, c, &c.Limits, c.respond)
}

func (c *prompts) respond(ctx context.Context, request *pb.PromptStreamRequest) (_ *pb.PromptStreamResponse, err error) {
	messages := make([][]byte, len(request.GetMessages()))
	for i, message := range request.GetMessages() {
		messages[i] = []byte(message)
	}
	if !applies(request) { // such a request has its own list, and is read faster beside the last one
		if err := c.Read(int(request.GetUnchanged()), messages); err != nil {
			return nil, err
		}
	}
	if given := request.GetTurn().GetOptions(); given != nil {
		const entryBytes = 64 // beside its text
		entries := len(given.Sections) + len(given.Keys) + len(given.Omit) + len(given.Redact) + len(given.Round)
		c.Options, c.optionBytes = optionsOf(given), proto.Size(given)+entryBytes*entries
	}
	response := &pb.PromptStreamResponse{}
	switch action := request.GetAction(); action {
	case pb.Action_ACTION_UNSPECIFIED, pb.Action_ACTION_PREPARE:
		err = c.answer(ctx, request, response, c.Prepare)
	case pb.Action_ACTION_APPEND:
		err = c.answer(ctx, request, response, c.Append)
	case pb.Action_ACTION_FRAME:
		err = c.answer(ctx, request, response, c.Frame)
	case pb.Action_ACTION_CHECK:
		var miss prompt.Miss
		miss, err = c.Check(ctx, request.GetDigest())
		response.Miss = misses[miss]
	case pb.Action_ACTION_READ:
	default:
		err = invalid("action", fmt.Sprint("unknown value ", int32(action)))
	}
	if refusal, ok := errors.AsType[*prompt.Refusal](err); ok {
		response = &pb.PromptStreamResponse{Refusal: &pb.Refusal{Reason: string(refusal.Hazard), Message: refusal.Message}}
	} else if err != nil {
		return nil, err
	}
	if !c.hasLegend {
		c.hasLegend, response.Legend = true, kernelframe.Legend
	}
	response.Savings = c.price(request.GetObservations())
	return response, nil
}

// price passes over an observation that it cannot read, since that must not cost another conversation its turn.
func (c *stream) price(observations []*pb.Observation) *pb.Savings {
	var total prompt.Savings
	for _, observed := range observations {
		if memory, err := prompt.DecodeMemory(observed.GetMemory()); err == nil {
			savings := memory.Observe([]byte(observed.GetResponseJson()))
			c.service.metrics.CountSavings(c.caller, memory.Model(), savings, metrics.Billed)
			total.Add(savings)
		}
	}
	return &pb.Savings{Billed: total.Billed, Baseline: total.Baseline, Turns: uint32(total.Turns)}
}

// act is a Conversation's Prepare, Append or Frame.
type act = func(context.Context, prompt.Call) (*prompt.Turn, error)

// takeTurn makes, counts and traces the frame for a request.
func (c *prompts) takeTurn(ctx context.Context, request *pb.PromptStreamRequest, act act) (turn *prompt.Turn, frame *pb.FrameStreamResponse, err error) {
	call, given := callOf(request), cmp.Or(request.GetTurn(), &pb.FrameStreamRequest{})
	frame, err = c.makeFrame(ctx, given, func(wake kernelframe.Wake) (_ kernelframe.Frame, err error) {
		call.Wake = wake
		if turn, err = act(ctx, call); turn == nil {
			return kernelframe.Frame{}, err
		}
		given.Holds, given.Transcript, given.Miss = new(""), nil, misses[turn.Miss] // as they are counted
		return turn.Frame, err
	})
	return turn, frame, err
}

// answer takes a turn with the request's memory, and fills in the response.
func (c *prompts) answer(ctx context.Context, request *pb.PromptStreamRequest, response *pb.PromptStreamResponse, act act) (err error) {
	if c.Memory, err = prompt.DecodeMemory(request.GetMemory()); err != nil {
		return err
	}
	if answer := request.GetResponseJson(); answer != "" {
		c.Observe([]byte(answer))
	}
	turn, frame, err := c.takeTurn(ctx, request, act)
	if err != nil {
		return err
	}
	response.Frame, frame.Legend = frame, ""
	response.Betas, response.Stale, response.Miss, response.Memory = turn.Betas, turn.Stale, misses[turn.Miss], c.Memory.Encode()
	response.Holding = convert[uint32](turn.Holding)
	for _, w := range turn.Warnings {
		response.Warnings = append(response.Warnings, &pb.Warning{Cause: w.Cause, Message: w.Message, After: uint32(w.After)})
	}
	if applies(request) {
		send, keep, err := turn.Apply([]byte(request.GetRequestJson()))
		response.SendJson, response.KeepJson = string(send), string(keep)
		return err
	}
	response.Keep, response.LeaveOut, response.Send = editsOf(turn.Keep), convert[uint32](turn.LeaveOut), editsOf(turn.Send)
	return nil
}

func applies(request *pb.PromptStreamRequest) bool {
	return request.GetApply() && request.GetAction() <= pb.Action_ACTION_PREPARE
}

func callOf(request *pb.PromptStreamRequest) prompt.Call {
	p := request.GetPlacing()
	call := prompt.Call{Provider: prompt.Provider(request.GetProvider()), Request: []byte(request.GetRequestJson()), Placing: prompt.Placing{
		Model: p.GetModel(), Prefill: p.GetPrefill(), AllowSystem: p.GetAllowSystem(), AllowStale: p.GetAllowStale(),
		NoMarkers: p.GetNoMarkers(), NoLegend: p.GetNoLegend(), NoResume: p.GetNoResume(), NoClearAt: p.GetNoClearAt(),
		PythonSDK: p.GetPythonSdk(), Unbound: convert[int](p.GetUnbound()),
	}}
	if vantage := request.GetTurn().GetClock().GetVantage(); vantage != nil {
		call.Time = vantage.AsTime()
	}
	return call
}

func editsOf(edits []prompt.Edit) (given []*pb.Edit) {
	for _, edit := range edits {
		given = append(given, &pb.Edit{Operation: pb.Operation(edit.Operation), Path: edit.Path, ValueJson: string(edit.Value), Purpose: pb.Purpose(edit.Purpose)})
	}
	return given
}

func convert[To, From int | uint32](indexes []From) []To {
	converted := make([]To, len(indexes))
	for i, index := range indexes {
		converted[i] = To(index)
	}
	return converted
}
