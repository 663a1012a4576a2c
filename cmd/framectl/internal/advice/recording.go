package advice

import (
	"bufio"
	"errors"
	"io"
	"math"
	"os"

	"google.golang.org/protobuf/encoding/protodelim"

	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
)

// Recording keeps a trace's turns, since standard input cannot be read again and a live log may have
// grown. They go to a temporary file, so that memory does not grow with the trace.
type Recording struct {
	file *os.File
	err  error // it costs the advice, but not the replay
}

// Add keeps one more turn.
func (r *Recording) Add(turn *pb.FrameStreamRequest) {
	if r.file == nil && r.err == nil {
		if r.file, r.err = os.CreateTemp("", "framectl"); r.err == nil {
			_ = os.Remove(r.file.Name()) // so that nothing is left however the process ends; Windows waits for Close
		}
	}
	if r.err == nil {
		_, r.err = protodelim.MarshalTo(r.file, turn)
	}
}

// Close discards the turns.
func (r *Recording) Close() {
	if r.file != nil {
		_, _ = r.file.Close(), os.Remove(r.file.Name())
	}
}

// play passes on the turns from the first. Several may play at once.
func (r *Recording) play(use func(*pb.FrameStreamRequest) error) (err error) {
	for turns := bufio.NewReader(io.NewSectionReader(r.file, 0, math.MaxInt64)); err == nil; {
		turn := &pb.FrameStreamRequest{}
		if err = (protodelim.UnmarshalOptions{MaxSize: -1}).UnmarshalFrom(turns, turn); errors.Is(err, io.EOF) {
			return nil
		} else if err == nil {
			err = use(turn)
		}
	}
	return err
}
