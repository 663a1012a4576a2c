// Package kernelframe keeps an agent's state in its prompt. Give a Session the whole state at each
// turn, and it returns the text to append: a complete keyframe, or a delta that is proven to rebuild
// the whole state. It needs no server, and does no I/O.
package kernelframe

import (
	"cmp"
	"context"

	"github.com/kernelframe/kernelframe/encoder"
	"github.com/kernelframe/kernelframe/internal/notation"
	"github.com/kernelframe/kernelframe/internal/tokens"
	"github.com/kernelframe/kernelframe/kernel"
)

// Legend explains frames to a model. Put it in the system prompt.
const Legend = encoder.Legend

// FormatVersion is the version of the notation that frames are written in.
const FormatVersion = notation.Version

// Session makes the frames of one conversation with one model. The zero Session is ready to use. It
// is for one goroutine at a time, and must not be copied after its first frame.
type Session struct {
	// Options may be changed between frames. A change gives a keyframe.
	Options Options
	Limits  Limits

	conversation encoder.Conversation
	applied      *checkedOptions // those of the last frame
	counter      tokens.Counter
}

// Wake is one turn of the agent.
type Wake struct {
	// State is the whole state: one JSON object or array, as text.
	State string
	// Source, if it is not nil, gives the state in place of State.
	Source Source
	// Panes follow the kernel in this frame only.
	Panes []Pane
	// Transcript is the frames in the messages that the model is about to read. Setting it is the safe
	// way: whatever has happened to the history, the frame is right for it.
	Transcript *Transcript
	// Holds, without a transcript, is the digest of the last kept frame that the model has. Any other
	// value gives a keyframe. With neither, the caller promises that the model has every kept frame.
	Holds *string
	// Plan is how package prompt decides what is sent and kept. Leave it nil to go by the options.
	Plan *encoder.Plan
}

// Transcript is the texts of frames, oldest first. Those before the last keyframe are ignored.
type Transcript = encoder.Transcript

// Source is state that is not JSON text, such as the typed kernel of the gRPC API. Only this module can implement it.
type Source interface {
	Build(*kernel.Builder, *kernel.Shape, kernel.Limits) (*notation.Node, error)
	// Size is about how many bytes the state would take as JSON.
	Size() int
}

// Frame is text for the prompt that has passed every guard. It shares no memory that can change.
type Frame struct {
	// Text is the kernel block, and then the panes. Append it unchanged.
	Text string
	// Reason says why the frame is a keyframe, and Detail gives the anchor that caused it, if one did.
	Reason Reason
	Detail string
	// Digest is the SHA-256, in hex, of the complete kernel block.
	Digest string
	// Transient says to send the frame last, in this request only. Otherwise keep it in the history.
	Transient bool
	// Resumed says that the frame goes on from a transcript that this session did not write.
	Resumed bool
	Tokens  Tokens
	// Unmatched has the patterns of the options that match nothing in this state, as in
	// "redact: env.*.vaule". A misspelt one hides nothing, so do not ignore them.
	Unmatched []string
	// Trips are the guards' refusals of drafts of this frame. Each is a bug in kernelframe to report.
	// They quote no state, and are set even with an error.
	Trips []error
}

// IsDelta is false for a keyframe.
func (f Frame) IsDelta() bool { return f.Reason == encoder.NoReason }

// Reason says why a frame is a keyframe. Package encoder lists the values.
type Reason = encoder.Reason

// Tokens are a frame's token counts.
type Tokens struct {
	KernelSent int // the kernel block in the text
	KernelFull int // the complete kernel block
	Text       int // the whole text, with its panes
	// Approximate says that an unbroken word of over 1 KiB was counted in parts.
	Approximate bool
}

// Footprint is the size of what a session keeps between frames.
type Footprint struct {
	Cells int // values of every kind
	Bytes int // of text and options
}

// Footprint returns what the session keeps now.
func (s *Session) Footprint() (kept Footprint) {
	if kept.Cells, kept.Bytes = s.conversation.Size(); s.applied != nil {
		kept.Bytes += s.applied.bytes + s.counter.Bytes()
	}
	return kept
}

// Next returns the frame for a wake. After an error, do not call the model: it would act on the last
// state that it saw. The session can be used again. A bad state gives a *kernel.InputError or a
// *kernel.LimitError, and once ctx has ended the work stops with its error.
func (s *Session) Next(ctx context.Context, wake Wake) (Frame, error) {
	options, err := s.Options.check(s.applied)
	if err != nil {
		return Frame{}, err
	}
	size := len(wake.State)
	if wake.Source != nil {
		size = wake.Source.Size()
	}
	for i := 0; wake.Transcript != nil && i < len(wake.Transcript.Frames); i++ {
		size += len(wake.Transcript.Frames[i])
	}
	ws := borrowWorkspace(size + s.Footprint().Bytes)
	frame, err := s.next(ctx, ws, wake, options)
	ws.giveBack(size + s.Footprint().Bytes)
	return frame, err
}

func (s *Session) next(ctx context.Context, ws *workspace, wake Wake, options *checkedOptions) (Frame, error) {
	job, err := s.read(&ws.builder, wake, options)
	if err != nil {
		return Frame{}, err
	}
	s.counter.Vocabulary, job.Cells, job.Secrets = options.vocabulary, ws.builder.Cells(), ws.builder.Secrets()
	if root := job.Kernel; len(options.Omit) > 0 {
		job.MayOmit = func(anchor notation.Anchor) bool { return options.shape.MayOmit(root, anchor) }
	}
	if options.Policy == Checkpointed {
		job.Checkpoints = options.Prices
	}
	if plan := wake.Plan; plan != nil {
		job.Plan, job.Resume, job.Checkpoints = plan, plan.Resume, plan.Prices
	}
	s.counter.MostBuckets = 1 << 15 // 1 MiB
	counts := counting{counter: &s.counter}
	job.IsCheaper = func(delta, complete []byte) bool { return counts.isCheaper(ctx, delta, complete) }
	made, err := s.conversation.Next(ctx, &ws.encoder, job)
	if err != nil {
		ws.discard() // it may have grown to the limit
		return Frame{Trips: made.Trips}, err
	}
	frame := Frame{Text: made.Text, Reason: made.Reason, Detail: made.Detail, Digest: made.Digest, Transient: made.Transient, Resumed: made.Resumed, Trips: made.Trips}
	if frame.Tokens = counts.finish(ctx, &made); ctx.Err() != nil {
		s.conversation = encoder.Conversation{} // the model will not get this frame
		return Frame{}, ctx.Err()
	}
	s.applied, frame.Unmatched = options, ws.builder.Unmatched()
	return frame, nil
}

func (s *Session) read(builder *kernel.Builder, wake Wake, options *checkedOptions) (job encoder.Wake, err error) {
	job = encoder.Wake{
		Hides:          options.hides,
		Holds:          wake.Holds,
		Transcript:     wake.Transcript,
		Resume:         options.Resume,
		Limits:         s.Limits.kernel(),
		Encoding:       cmp.Or(options.Encoding, Compact),
		Stateless:      options.Policy == StatelessRedraw,
		OptionsChanged: options != s.applied,
		RefreshAfter:   options.RefreshAfter,
		MaxBytes:       cmp.Or(s.Limits.RenderedBytes, DefaultLimits().RenderedBytes),
	}
	if job.Panes, err = readPanes(wake.Panes); err != nil {
		return job, err
	}
	if wake.Source != nil {
		job.Encoding = cmp.Or(options.Encoding, Fields)
		job.Kernel, err = wake.Source.Build(builder, options.shape, s.Limits.kernel())
		return job, within("kernel", err)
	}
	job.Kernel, err = builder.FromJSON(wake.State, options.shape, s.Limits.kernel())
	return job, within("state_json", err)
}
