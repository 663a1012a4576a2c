package advice

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"os"

	"google.golang.org/protobuf/encoding/protodelim"

	"github.com/kernelframe/kernelframe/cmd/framectl/internal/replay"
	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
)

// Recording is a source that keeps the wakes that it gives, since standard input cannot be read again
// and a live log may have grown. They go to a temporary file, so that memory does not grow with the trace.
type Recording struct {
	replay.Source
	file *os.File
	err  error // it costs the advice, but not the replay
}

// Record wraps a source.
func Record(source replay.Source) *Recording {
	r := &Recording{Source: source}
	if r.file, r.err = os.CreateTemp("", "framectl"); r.err == nil {
		_ = os.Remove(r.file.Name()) // so that nothing is left however the process ends; Windows waits for Close
	}
	return r
}

// NextRequest returns the source's next wake.
func (r *Recording) NextRequest() (*pb.FrameStreamRequest, error) {
	request, err := r.Source.NextRequest()
	if err == nil && r.err == nil {
		_, r.err = protodelim.MarshalTo(r.file, request)
	}
	return request, err
}

// Close discards the wakes.
func (r *Recording) Close() {
	if r.file != nil {
		_ = r.file.Close()
		_ = os.Remove(r.file.Name())
	}
}

// play gives the wakes from the first. Several may play at once.
func (r *Recording) play() replay.Source {
	return playback{bufio.NewReader(io.NewSectionReader(r.file, 0, math.MaxInt64))}
}

type playback struct{ *bufio.Reader }

func (p playback) NextRequest() (*pb.FrameStreamRequest, error) {
	request := &pb.FrameStreamRequest{}
	return request, protodelim.UnmarshalOptions{MaxSize: -1}.UnmarshalFrom(p.Reader, request)
}

func (playback) Errorf(format string, args ...any) error { return fmt.Errorf(format, args...) }
