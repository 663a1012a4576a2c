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
	Frames, Deltas int
	Keyframes      map[pb.KeyframeReason]int
	// All counts the kernel tokens of every frame, and InDeltas those of the deltas alone.
	All, InDeltas Tokens
	// Transient counts the frames of either kind that are not kept, and InTransient their tokens.
	Transient   int
	InTransient Tokens
	Approximate bool
}

// Tokens compares kernel tokens as they were sent with the complete kernels'.
type Tokens struct{ Sent, Full int }

// Saved returns the share of the full tokens that was not sent.
func (t Tokens) Saved() float64 { return 1 - float64(t.Sent)/float64(t.Full) }

func (t *Tokens) add(counts *pb.TokenCounts) {
	t.Sent += int(counts.GetKernelSent())
	t.Full += int(counts.GetKernelFull())
}

func (t Tokens) String() string {
	return fmt.Sprintf("%d sent, %d in full: %.1f%% saved", t.Sent, t.Full, 100*t.Saved())
}

// Add is the Observer that counts a frame.
func (s *Summary) Add(response *pb.FrameStreamResponse) error {
	s.Frames++
	s.All.add(response.GetTokens())
	s.Approximate = s.Approximate || response.GetTokens().GetApproximate()
	if response.GetTransient() {
		s.Transient++
		s.InTransient.add(response.GetTokens())
	}
	if response.GetKind() == pb.FrameKind_FRAME_KIND_DELTA {
		s.Deltas++
		s.InDeltas.add(response.GetTokens())
		return nil
	}
	if s.Keyframes == nil {
		s.Keyframes = map[pb.KeyframeReason]int{}
	}
	s.Keyframes[response.GetReason()]++
	return nil
}

// Write prints the summary.
func (s *Summary) Write(out io.Writer) error {
	var reasons []string
	for _, reason := range slices.Sorted(maps.Keys(s.Keyframes)) {
		reasons = append(reasons, fmt.Sprintf("%s %d", kernelframe.Reason(reason).String(), s.Keyframes[reason]))
	}
	text := fmt.Sprintf("frames     %d\nkeyframes  %d (%s)\ndeltas     %d", s.Frames, s.Frames-s.Deltas, strings.Join(reasons, ", "), s.Deltas)
	if s.Deltas > 0 {
		text += fmt.Sprintf(" (tokens: %s)", s.InDeltas)
	}
	if s.Transient > 0 {
		text += fmt.Sprintf("\ntransient  %d (%d tokens)\nkept       %d (%d tokens)", s.Transient, s.InTransient.Sent, s.Frames-s.Transient, s.All.Sent-s.InTransient.Sent)
	}
	text += fmt.Sprintf("\ntokens     %s\n", s.All)
	if s.Approximate {
		text += "The counts are approximate: a word of over 1 KiB was counted in parts.\n"
	}
	_, err := io.WriteString(out, text)
	return err
}
