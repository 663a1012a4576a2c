package replay

import (
	"fmt"
	"os"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/schollz/progressbar/v3"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/kernelframe/kernelframe"
	"github.com/kernelframe/kernelframe/cmd/framectl/internal/progress"
	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/traces"
)

// A trace is long after this many frames or bytes of text. A progress bar then stands for the rest.
const framesShown, bytesShown = 12, 16 << 10

// View prints frames as they arrive.
type View struct {
	JSON bool `help:"Print one FrameStream response a line, as protojson. The summary goes to standard error."`
	All  bool `help:"Show every frame of a long trace too."`

	turn  int // a frame's seq counts only its own stream's turns
	shown int // bytes
	bar   *progressbar.ProgressBar
}

// Show prints the frame of a trace's latest turn.
func (v *View) Show(frame *pb.FrameStreamResponse, trace *traces.Trace) (err error) {
	switch v.turn++; {
	case v.JSON:
		var line []byte
		if line, err = protojson.Marshal(frame); err == nil {
			err = jsontext.NewEncoder(os.Stdout).WriteValue(line) // which drops the white space that protojson varies on purpose
		}
	case !v.All && (v.turn > framesShown || v.shown >= bytesShown):
		read, size := trace.Progress()
		if v.bar == nil {
			_, err = fmt.Print("The rest of the frames are not shown: --all prints them.\n\n")
			v.bar = progress.Bar("replaying", size)
		}
		_ = v.bar.Set64(read) // a bar that cannot be drawn is no reason to stop
	case frame.GetTokens().GetText() == 0:
		_, err = fmt.Printf("── turn %d: the state is unchanged, so nothing is sent ──\n\n", v.turn)
	default:
		v.shown += len(frame.GetText())
		_, err = fmt.Printf("── turn %d: %s ──\n%s\n", v.turn, caption(frame), frame.GetText())
	}
	return err
}

// Close clears the progress bar.
func (v *View) Close() {
	if v.bar != nil {
		_ = v.bar.Finish()
	}
}

func caption(frame *pb.FrameStreamResponse) string {
	counts, transient := frame.GetTokens(), ""
	if frame.GetTransient() {
		transient = "transient "
	}
	if frame.GetKind() == pb.FrameKind_FRAME_KIND_DELTA {
		return fmt.Sprintf("%sdelta, %d tokens in place of %d", transient, counts.GetKernelSent(), counts.GetKernelFull())
	}
	why := kernelframe.Reason(frame.GetReason()).String()
	if frame.GetDetail() != "" {
		why += " at " + frame.GetDetail()
	}
	return fmt.Sprintf("%skeyframe (%s), %d tokens", transient, why, counts.GetKernelSent())
}
