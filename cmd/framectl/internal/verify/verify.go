// Package verify checks saved frames from their text alone. It does not use the encoder.
package verify

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/encoding/protojson"

	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/traces"
	"github.com/kernelframe/kernelframe/traces/compose"
)

// Run composes the frames in a file, checks each digest, and returns how many there are and the last complete kernel.
// If the trace has a path, each composed kernel must also equal its turn's state, as the options cut it.
func Run(path string, trace *traces.Trace, options *pb.Options) (count int, complete []byte, err error) {
	var composer compose.Composer
	var traceErr error
	nextTurn, stop := iter.Pull(func(yield func(*pb.FrameStreamRequest) bool) {
		traceErr = trace.Each(options, func(turn *pb.FrameStreamRequest) error {
			if !yield(turn) {
				return io.EOF
			}
			return nil
		})
	})
	defer stop()
	check := func(line jsontext.Value) error {
		var frame pb.FrameStreamResponse
		if line.Kind() == '[' {
			return traces.ErrArray
		} else if err := (protojson.UnmarshalOptions{DiscardUnknown: true}).Unmarshal(line, &frame); err != nil {
			return err
		} else if err := composer.Add(&frame); err != nil || trace.Path == "" {
			return err
		} else if turn, found := nextTurn(); found {
			return composer.SameState(turn)
		}
		return errors.New("the trace has no turn for it")
	}
	frames := traces.Values{Path: path}
	if err := frames.Each(func(line jsontext.Value) error {
		count++
		if err := check(line); err != nil {
			return frames.Errorf("frame %d: %w", count, err)
		}
		return nil
	}); err != nil || trace.Path == "" {
		return count, composer.Complete(), cmp.Or(traceErr, err)
	}
	if _, found := nextTurn(); found {
		return count, nil, trace.AtTurn(fmt.Errorf("the frames end after %d, but the trace goes on", count))
	}
	return count, composer.Complete(), traceErr
}
