package admission

import (
	"errors"
	"unsafe"

	"google.golang.org/protobuf/proto"

	"github.com/kernelframe/kernelframe"
	"github.com/kernelframe/kernelframe/guards"
	"github.com/kernelframe/kernelframe/internal/notation"
	"github.com/kernelframe/kernelframe/kernel"
)

// The memory that making a frame is taken to need. TestTheAccountsCoverTheHeap checks these.
const (
	nodeBytes = int(unsafe.Sizeof(notation.Node{}))
	// A cell has a node in the builder's buffers, in those that they outgrew, and in the guards' copy.
	workPerCell = 9 * nodeBytes
	// A node read from a transcript waits in a buffer that doubles, and then stands in the copy.
	workPerTranscriptCell = 4 * nodeBytes
	// A byte of text stands in the complete kernel, the draft, the proof and the response.
	workPerText = 5
	// A byte of a request stands in the decoded string and in the JSON decoder.
	workPerByte = 2
)

// textBytes is the room for text that a frame gets at first. It is enough unless long keys are
// repeated many times, and such a frame asks for more.
func (r requestSize) textBytes() int { return r.bytes + r.bytes/4 + 8*r.cells + 4096 }

// workBytes bounds the memory for making one frame, on a stream that keeps so many bytes. The frame
// may replace all of those, and a transcript may first have replaced them too.
func (r requestSize) workBytes(kept int) int {
	return workPerByte*r.bytes + r.decoded + workPerCell*r.cells + workPerTranscriptCell*r.transcriptCells + workPerText*r.textBytes() + 3*kept
}

// Keeper is whatever a stream keeps between frames.
type Keeper interface{ Footprint() kernelframe.Footprint }

// with adds the frames that earlier requests have left on a PromptStream, since this one may compose them.
func (r requestSize) with(session Keeper, limits kernelframe.Limits) requestSize {
	if prompts, ok := session.(interface{ TranscriptBytes() int }); ok {
		r.transcriptCells = guards.MostNodes(r.transcriptCells+prompts.TranscriptBytes(), limits.Cells)
	}
	return r
}

// KeptBytes is what a session is charged between frames. It adds an eighth to the nodes, since the allocator rounds sizes up.
func KeptBytes(session Keeper) int {
	kept := session.Footprint()
	return nodeBytes*kept.Cells*9/8 + kept.Bytes
}

// Handle reads the next request, and has respond make its frame from session, whose limits these are, with the
// memory for that charged to the call. It returns io.EOF after the last request.
func (c *Call) Handle(request proto.Message, session Keeper, limits *kernelframe.Limits, respond func() error) error {
	encoded, err := c.receive()
	if err != nil {
		return err
	}
	defer encoded.Free()
	return c.process(encoded.ReadOnlyData(), request, session, limits, respond)
}

// process runs respond with the memory for an encoded request. An HTTP call's request is decoded already, and
// its session is a cache's to charge for.
func (c *Call) process(wire []byte, request proto.Message, session Keeper, limits *kernelframe.Limits, respond func() error) error {
	size, err := measure(wire, request, *limits)
	if err != nil {
		return err
	}
	size = size.with(session, *limits)
	return c.work(size.workBytes(KeptBytes(session)), func() (kept int, err error) {
		if c.stream == nil {
			return 0, withinText(limits, size.textBytes(), c.grow, respond)
		}
		if err = decode(wire, request, *limits); err == nil {
			err = withinText(limits, size.textBytes(), c.grow, respond)
		}
		return KeptBytes(session), err
	})
}

// withinText runs job with the session limited to so much text. Each time that is too little, it
// charges for more and tries again, up to the session's own limit.
func withinText(limits *kernelframe.Limits, text int, grow func(bytes int) error, job func() error) error {
	limit := limits.RenderedBytes
	defer func() { limits.RenderedBytes = limit }()
	for {
		limits.RenderedBytes = min(text, limit)
		err := job()
		if over, is := errors.AsType[*kernel.LimitError](err); !is || over.Limit != kernel.LimitRendered || text >= limit {
			return err
		}
		more := min(3*text, limit-text)
		if err := grow(workPerText * more); err != nil {
			return err
		}
		text += more
	}
}
