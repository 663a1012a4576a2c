// Package verify checks saved frames from their text alone. It does not use the encoder.
package verify

import (
	"cmp"
	"errors"
	"io"

	"google.golang.org/protobuf/encoding/protojson"

	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/traces"
	"github.com/kernelframe/kernelframe/traces/compose"
)

// Result is the outcome of frames that all compose.
type Result struct {
	Frames   int
	Complete []byte // the last complete kernel
}

// Run composes frames and checks each digest. If wakes is not nil, each composed kernel must also
// equal its wake's state, as the options cut it. It stops at the first frame that fails, and names it.
func Run(frames *traces.Values, wakes *traces.Trace, options *pb.Options) (Result, error) {
	var composer compose.Composer
	inForce := options
	for count := 0; ; count++ {
		line, err := frames.Next()
		if errors.Is(err, io.EOF) {
			return Result{count, composer.Complete()}, expectEnd(wakes, count)
		}
		if err != nil {
			return Result{}, err
		}
		var response pb.FrameStreamResponse
		if err = cmp.Or(traces.NotAnArray(line), protojson.UnmarshalOptions{DiscardUnknown: true}.Unmarshal(line, &response)); err == nil {
			err = composer.Add(&response)
		}
		if err == nil && wakes != nil {
			var request *pb.FrameStreamRequest
			if request, err = wakes.NextRequest(); errors.Is(err, io.EOF) {
				err = errors.New("the trace has no wake for it")
			} else if err == nil {
				if own := request.GetOptions(); own != nil {
					inForce = traces.Override(own, options)
				}
				request.Options = inForce
				err = composer.SameState(request)
			}
		}
		if err != nil {
			return Result{}, frames.Errorf("frame %d: %w", count+1, err)
		}
	}
}

func expectEnd(wakes *traces.Trace, frames int) error {
	if wakes == nil {
		return nil
	}
	if _, err := wakes.NextRequest(); !errors.Is(err, io.EOF) {
		return wakes.Errorf("the frames end after %d, but the trace goes on", frames)
	}
	return nil
}
