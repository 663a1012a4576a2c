package replay

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/kernelframe/kernelframe"
	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
)

// Summary adds up a run. The zero Summary is ready to use.
type Summary struct {
	Frames, Deltas, Transient int
	Keyframes                 map[pb.KeyframeReason]int
	// Sent counts the kernel tokens of every frame, and Full those of the complete kernels.
	Sent, Full  int
	Approximate bool
}

// Add is the Observer that counts a frame.
func (s *Summary) Add(response *pb.FrameStreamResponse) error {
	s.Frames++
	s.Sent, s.Full = s.Sent+int(response.GetTokens().GetKernelSent()), s.Full+int(response.GetTokens().GetKernelFull())
	s.Approximate = s.Approximate || response.GetTokens().GetApproximate()
	if response.GetTransient() {
		s.Transient++
	}
	if response.GetKind() == pb.FrameKind_FRAME_KIND_DELTA {
		s.Deltas++
		return nil
	}
	if s.Keyframes == nil {
		s.Keyframes = map[pb.KeyframeReason]int{}
	}
	s.Keyframes[response.GetReason()]++
	return nil
}

// Write prints the summary of a policy's frames.
func (s *Summary) Write(out io.Writer, policy string) error {
	var reasons []string
	for _, reason := range slices.Sorted(maps.Keys(s.Keyframes)) {
		reasons = append(reasons, fmt.Sprintf("%s %d", kernelframe.Reason(reason).String(), s.Keyframes[reason]))
	}
	text := fmt.Sprintf("frames     %d under the policy %s (%d transient)\nkeyframes  %d (%s)\n", s.Frames, policy, s.Transient, s.Frames-s.Deltas, strings.Join(reasons, ", "))
	text += fmt.Sprintf("deltas     %d\ntokens     %d sent, against %d with a keyframe at every turn\n", s.Deltas, s.Sent, s.Full)
	if s.Approximate {
		text += "The counts are approximate: a word of over 1 KiB was counted in parts.\n"
	}
	_, err := io.WriteString(out, text)
	return err
}
