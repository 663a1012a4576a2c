// Package verify checks saved frames from their text alone. It does not use the encoder.
package verify

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"math"

	"google.golang.org/protobuf/encoding/protojson"

	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/guards"
	"github.com/kernelframe/kernelframe/internal/trace"
	"github.com/kernelframe/kernelframe/kernel"
)

// Result is the outcome of frames that all compose.
type Result struct {
	Frames   int
	Complete []byte // the last complete kernel
}

// Run composes frames and checks each digest. If wakes is not nil, each composed kernel must also
// have the numbers of its wake's state. It stops at the first frame that fails, and names it.
func Run(frames *trace.Values, wakes *trace.Trace) (Result, error) {
	var composer Composer
	for count := 0; ; count++ {
		line, err := frames.Next()
		if errors.Is(err, io.EOF) {
			return Result{count, composer.Complete()}, expectEnd(wakes, count)
		}
		if err != nil {
			return Result{}, err
		}
		var response pb.FrameStreamResponse
		if err = (protojson.UnmarshalOptions{DiscardUnknown: true}).Unmarshal(line, &response); err == nil {
			err = composer.Add(&response)
		}
		if err == nil && wakes != nil {
			err = compareWithNext(composer.Kernel(), wakes)
		}
		if err != nil {
			return Result{}, frames.Errorf("frame %d: %w", count+1, err)
		}
	}
}

func compareWithNext(composed *kernel.Node, wakes *trace.Trace) error {
	request, err := wakes.NextRequest()
	if errors.Is(err, io.EOF) {
		return errors.New("the trace has no wake for it")
	}
	if err != nil {
		return err
	}
	return SameNumbers(composed, request)
}

func expectEnd(wakes *trace.Trace, frames int) error {
	if wakes == nil {
		return nil
	}
	if _, err := wakes.Next(); !errors.Is(err, io.EOF) {
		return wakes.Errorf("the frames end after %d, but the trace goes on", frames)
	}
	return nil
}

// Composer reads responses as a model would read their text. The zero Composer holds nothing.
type Composer struct {
	reader   guards.Reader
	held     guards.Copy
	complete kernel.Writer
	seq      uint64
}

// Add composes one more frame, and checks the result against its digest.
func (c *Composer) Add(response *pb.FrameStreamResponse) error {
	text := response.GetText()
	if err := c.reader.Read(&c.held, text); err != nil {
		return err
	}
	c.complete.Reset(math.MaxInt)
	c.complete.Keyframe(c.held.Kernel())
	keyframe, before := guards.IsKeyframe(text), c.seq
	c.seq = response.GetSeq()
	switch kind := response.GetKind(); {
	case fmt.Sprintf("%x", sha256.Sum256(c.complete.Buf)) != response.GetDigest():
		return errors.New("the composed kernel does not have the frame's digest")
	case !keyframe && before > 0 && c.seq > 0 && c.seq != before+1:
		return fmt.Errorf("the delta has seq %d, and the frame before it %d", c.seq, before)
	case keyframe && guards.Block(text) != string(c.complete.Buf):
		return errors.New("the keyframe is not the kernel's complete rendering")
	case kind != pb.FrameKind_FRAME_KIND_UNSPECIFIED && keyframe != (kind == pb.FrameKind_FRAME_KIND_KEYFRAME):
		return errors.New("the frame's kind is not that of its lead line")
	}
	return nil
}

// Kernel returns the composed kernel, which changes with the next frame.
func (c *Composer) Kernel() *kernel.Node { return c.held.Kernel() }

// Complete returns the composed kernel's rendering, which changes with the next frame.
func (c *Composer) Complete() []byte { return c.complete.Buf }
