package service

import (
	"cmp"

	"github.com/kernelframe/kernelframe"
	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/service/internal/typed"
)

// The library's enums have the numbers that they have in the API.

func optionsOf(given *pb.Options) kernelframe.Options {
	options := kernelframe.Options{
		Policy:    kernelframe.Policy(given.GetPolicy()),
		Encoding:  kernelframe.Encoding(given.GetEncoding()),
		Tokenizer: kernelframe.Tokenizer(given.GetTokenizer()),
		Sections:  given.GetSections(),
		Keys:      given.GetKeys(),
		Omit:      given.GetOmit(),
		Redact:    given.GetRedact(),
		Round:     map[string]int{},
		Resume:    given.GetResume(),
	}
	for pattern, decimals := range given.GetRound() {
		options.Round[pattern] = int(decimals)
	}
	if read, write := given.CacheReadPrice, given.CacheWritePrice; read != nil || write != nil { // otherwise prepare plans with the model's own
		usual := kernelframe.DefaultPrices()
		options.Prices = &kernelframe.Prices{Read: *cmp.Or(read, &usual.Read), Write: *cmp.Or(write, &usual.Write)}
	}
	if given.RefreshAfter != nil {
		options.RefreshAfter = cmp.Or(int(given.GetRefreshAfter()), kernelframe.Never)
	}
	return options
}

func wakeOf(request *pb.FrameStreamRequest) (kernelframe.Wake, error) {
	wake := kernelframe.Wake{Holds: request.Holds}
	if given := request.GetTranscript(); given != nil {
		wake.Transcript = &kernelframe.Transcript{Frames: given.GetFrames()}
	}
	for _, pane := range request.GetPanes() {
		wake.Panes = append(wake.Panes, kernelframe.Pane{Title: pane.GetTitle(), Body: pane.GetBody(), Restates: pane.GetRestates()})
	}
	switch state := request.GetState().(type) {
	case *pb.FrameStreamRequest_Kernel:
		wake.Source = typed.Kernel{Kernel: state.Kernel}
	case *pb.FrameStreamRequest_StateJson:
		wake.State = state.StateJson
	default:
		return wake, invalid("state", "the request has no state: set kernel or state_json")
	}
	return wake, nil
}

func responseOf(frame *kernelframe.Frame, seq uint64) *pb.FrameStreamResponse {
	counts := frame.Tokens
	response := &pb.FrameStreamResponse{
		Seq:           seq,
		Kind:          pb.FrameKind_FRAME_KIND_KEYFRAME,
		Reason:        pb.KeyframeReason(frame.Reason),
		Detail:        frame.Detail,
		Text:          frame.Text,
		Digest:        frame.Digest,
		Transient:     frame.Transient,
		Unmatched:     frame.Unmatched,
		FormatVersion: kernelframe.FormatVersion,
		Tokens: &pb.TokenCounts{
			KernelSent: uint32(counts.KernelSent), KernelFull: uint32(counts.KernelFull), Text: uint32(counts.Text), Approximate: counts.Approximate,
		},
	}
	if frame.IsDelta() {
		response.Kind = pb.FrameKind_FRAME_KIND_DELTA
	}
	if seq == 1 {
		response.Legend = kernelframe.Legend
	}
	return response
}
