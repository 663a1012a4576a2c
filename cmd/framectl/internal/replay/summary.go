package replay

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kernelframe/kernelframe"
	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
)

// Summary adds up a run.
type Summary struct {
	Frames, Deltas, transient int
	keyframes                 map[kernelframe.Reason]int
	sent, full                int // the kernel tokens of every frame, and those of the complete kernels
	approximate               bool
}

// NewSummary returns the summary of no frames.
func NewSummary() *Summary { return &Summary{keyframes: map[kernelframe.Reason]int{}} }

// Add counts a frame.
func (s *Summary) Add(frame *pb.FrameStreamResponse) {
	tokens := frame.GetTokens()
	s.Frames, s.sent, s.full = s.Frames+1, s.sent+int(tokens.GetKernelSent()), s.full+int(tokens.GetKernelFull())
	s.approximate = s.approximate || tokens.GetApproximate()
	if frame.GetTransient() {
		s.transient++
	}
	if frame.GetKind() == pb.FrameKind_FRAME_KIND_DELTA {
		s.Deltas++
	} else {
		s.keyframes[kernelframe.Reason(frame.GetReason())]++
	}
}

// Text sums up a policy's frames.
func (s *Summary) Text(policy string) string {
	var reasons []string
	for _, reason := range slices.Sorted(maps.Keys(s.keyframes)) {
		reasons = append(reasons, fmt.Sprintf("%s %d", reason, s.keyframes[reason]))
	}
	text := fmt.Sprintf("frames     %d under the policy %s (%d transient)\nkeyframes  %d (%s)\n", s.Frames, policy, s.transient, s.Frames-s.Deltas, strings.Join(reasons, ", "))
	text += fmt.Sprintf("deltas     %d\ntokens     %d sent, against %d with a keyframe at every turn\n", s.Deltas, s.sent, s.full)
	if s.approximate {
		text += "The counts are approximate: a word of over 1 KiB was counted in parts.\n"
	}
	return text
}
