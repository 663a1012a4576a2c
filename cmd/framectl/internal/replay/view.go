package replay

import (
	"fmt"
	"io"
	"os"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/schollz/progressbar/v3"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/kernelframe/kernelframe"
	"github.com/kernelframe/kernelframe/cmd/framectl/internal/progress"
	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/traces"
)

// View shows frames as they arrive.
type View interface {
	Show(*pb.FrameStreamResponse) error
	Close()
}

// NewJSONView prints each response on one line, as protojson.
func NewJSONView(out io.Writer) View { return jsonView{jsontext.NewEncoder(out)} }

type jsonView struct{ out *jsontext.Encoder }

func (v jsonView) Show(response *pb.FrameStreamResponse) error {
	line, err := protojson.Marshal(response)
	if err != nil {
		return err
	}
	return v.out.WriteValue(line) // which also drops the white space that protojson varies on purpose
}

func (jsonView) Close() {}

// A trace is long, and the rest of its frames are not shown, after this many frames or bytes of text.
const (
	framesShown = 12
	bytesShown  = 16 << 10
)

// NewFrameView prints frames for a person. Unless all is set, it turns to a progress bar on a long
// trace, which it draws only on a terminal.
func NewFrameView(out io.Writer, terminal *os.File, all bool, wakes *traces.Trace) View {
	return &frameView{out: out, terminal: terminal, all: all, wakes: wakes}
}

type frameView struct {
	out      io.Writer
	terminal *os.File
	all      bool
	wakes    *traces.Trace
	wake     int // a frame's seq counts only its own stream's wakes
	shown    int // bytes
	bar      *progressbar.ProgressBar
}

func (v *frameView) Show(response *pb.FrameStreamResponse) error {
	if v.wake++; v.all || v.wake <= framesShown && v.shown < bytesShown {
		if response.GetTokens().GetText() == 0 {
			_, err := fmt.Fprintf(v.out, "── turn %d: the state is unchanged, so nothing is sent ──\n\n", v.wake)
			return err
		}
		v.shown += len(response.GetText())
		_, err := fmt.Fprintf(v.out, "── turn %d: %s ──\n%s\n", v.wake, caption(response), response.GetText())
		return err
	}
	read, size := v.wakes.Progress()
	if v.bar == nil {
		if _, err := fmt.Fprint(v.out, "The rest of the frames are not shown: --all prints them.\n\n"); err != nil {
			return err
		}
		if size == 0 {
			size = -1 // a spinner
		}
		v.bar = progress.Bar(v.terminal, "replaying", size)
	}
	_ = v.bar.Set64(read) // a bar that cannot be drawn is no reason to stop
	return nil
}

func (v *frameView) Close() {
	if v.bar != nil {
		_ = v.bar.Finish()
	}
}

func caption(response *pb.FrameStreamResponse) string {
	counts, transient := response.GetTokens(), ""
	if response.GetTransient() {
		transient = "transient "
	}
	if response.GetKind() == pb.FrameKind_FRAME_KIND_DELTA {
		return fmt.Sprintf("%sdelta, %d tokens in place of %d", transient, counts.GetKernelSent(), counts.GetKernelFull())
	}
	why := kernelframe.Reason(response.GetReason()).String()
	if response.GetDetail() != "" {
		why += " at " + response.GetDetail()
	}
	return fmt.Sprintf("%skeyframe (%s), %d tokens", transient, why, counts.GetKernelSent())
}
