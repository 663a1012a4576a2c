package client

import (
	"strings"
	"time"

	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
)

// Frame is the text to append to the prompt, and what is known about it.
type Frame struct {
	Text      string // append it unchanged, at the start of a user or system message
	IsDelta   bool
	Transient bool   // send it last, in this request only, and do not store it
	Reason    string // why the server sent a keyframe, such as "not_held"; empty for a delta
	Miss      Miss   // why the frames in the messages could not be built on; empty if they could
	Detail    string // the anchor that caused a keyframe, if one did
	Digest    string // hex SHA-256 of the complete kernel
	Tokens    Tokens
	LandsAt   time.Time // zero without a Clock
	Seq       uint64    // the frame's number in its stream, from 1

	FormatVersion int      // of the notation that Text is in
	Unmatched     []string // the patterns that match nothing in this state, as in "redact: env.*.vaule"
}

// Tokens are counts in the conversation's tokenizer.
type Tokens struct {
	KernelSent  int  // the kernel block in Text
	KernelFull  int  // the complete kernel block
	Text        int  // all of Text, panes included
	Approximate bool // a very long word was counted in parts
}

// Miss is what was wrong with the frames in the messages.
type Miss string

// The misses.
const (
	NoKeyframe   Miss = "no_keyframe"   // none was issued yet, or history was summarised or trimmed
	FrameMissing Miss = "frame_missing" // an issued frame is not there, in order
	ForeignFrame Miss = "foreign_frame" // other text looks like a frame: an edited, misplaced or forged one
)

func missOf(answer *pb.PromptStreamResponse) Miss {
	if answer.GetMiss() == pb.Miss_MISS_UNSPECIFIED {
		return ""
	}
	return Miss(strings.ToLower(strings.TrimPrefix(answer.GetMiss().String(), "MISS_")))
}

func newFrame(answer *pb.PromptStreamResponse) *Frame {
	response := answer.GetFrame()
	counts := response.GetTokens()
	frame := &Frame{
		Text:      response.GetText(),
		IsDelta:   response.GetKind() == pb.FrameKind_FRAME_KIND_DELTA,
		Transient: response.GetTransient(),
		Miss:      missOf(answer),
		Detail:    response.GetDetail(),
		Digest:    response.GetDigest(),
		Tokens:    Tokens{int(counts.GetKernelSent()), int(counts.GetKernelFull()), int(counts.GetText()), counts.GetApproximate()},
		Seq:       response.GetSeq(),

		FormatVersion: int(response.GetFormatVersion()),
		Unmatched:     response.GetUnmatched(),
	}
	if !frame.IsDelta {
		frame.Reason = strings.ToLower(strings.TrimPrefix(response.GetReason().String(), "KEYFRAME_REASON_"))
	}
	if landsAt := response.GetLandsAt(); landsAt != nil {
		frame.LandsAt = landsAt.AsTime()
	}
	return frame
}
