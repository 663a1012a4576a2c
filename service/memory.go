package service

import (
	"errors"
	"unsafe"

	"github.com/kernelframe/kernelframe/encoder"
	"github.com/kernelframe/kernelframe/kernel"
)

// What a frame is taken to need. TestTheAccountsCoverTheHeap holds these to the truth.
const (
	nodeBytes = int(unsafe.Sizeof(kernel.Node{}))
	// workPerCell is a cell's node in the builder's buffers and those they outgrew, and in the guards' copy.
	workPerCell = 9 * nodeBytes
	// workPerText is a byte of text in the complete kernel, the draft, the proof and the response.
	workPerText = 5
	// workPerByte is a byte of a request as a decoded string, and in the JSON decoder.
	workPerByte = 2
)

// textBytes is as much text as nearly any request of this size gives. Few give more, by long keys
// that are repeated, and those are charged again when it shows.
func (r requestSize) textBytes() int { return r.bytes + r.bytes/4 + 8*r.cells + 4096 }

// workBytes bounds the memory for making one frame, on a stream that keeps so much to compare it with.
func (r requestSize) workBytes(kept int) int {
	return workPerByte*r.bytes + r.decoded + workPerCell*r.cells + workPerText*r.textBytes() + 2*kept
}

// footprint is what a stream keeps between frames.
type footprint struct {
	kernel   int // its nodes, and the values that deltas have set
	keyframe int // the other names and values point into the last one, panes and all
	options  int
}

func (s *session) keptBytes() int { return s.kept.kernel + s.kept.keyframe + s.kept.options }

// encode makes the frame, within the text that was charged for if it can.
func (s *session) encode(ws *workspace, wake encoder.Wake) (encoder.Frame, error) {
	limit := wake.MaxBytes
	wake.MaxBytes = min(limit, ws.textBytes)
	frame, err := s.conversation.Next(&ws.encoder, wake)
	for wake.MaxBytes < limit && err != nil && isLimit(err) {
		more := min(3*wake.MaxBytes, limit-wake.MaxBytes)
		if err := s.grow(workPerText * more); err != nil {
			return frame, err
		}
		ws.allowance, wake.MaxBytes = 0, wake.MaxBytes+more // it has outgrown its pool
		frame, err = s.conversation.Next(&ws.encoder, wake)
	}
	s.kept.kernel = nodeBytes*ws.builder.Cells()*9/8 + len(frame.Complete) // the allocator rounds up
	if frame.Reason != encoder.NoReason {
		s.kept.keyframe = len(frame.Text)
	}
	if wake.OptionsChanged {
		s.kept.options = s.options.keptBytes()
	}
	return frame, err
}

func isLimit(err error) bool {
	_, is := errors.AsType[*kernel.LimitError](err)
	return is
}

// keptBytes counts each name as given and in written form. An anchor can be a name for every two bytes.
func (o *options) keptBytes() (bytes int) {
	for _, section := range o.sections {
		bytes += 2*len(section) + 96
	}
	for list, field := range o.keys {
		bytes += 12*len(list) + 2*len(field) + 128
	}
	return bytes
}
