package mockprovider

import (
	"crypto/sha256"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/kernelframe/kernelframe/guards"
	"github.com/kernelframe/kernelframe/internal/notation"
)

func isFrame(b block) bool {
	return b.kind == text && (strings.HasPrefix(b.text, notation.KeyframeLead) || strings.HasPrefix(b.text, notation.DeltaLead) || isEmptyDelta(b))
}

func isEmptyDelta(b block) bool {
	return b.kind == text && strings.TrimSuffix(b.text, "\n") == strings.TrimSuffix(notation.DeltaLead, "\n")
}

// framesIn returns the text parts of user and system messages that start as frames do.
func framesIn(p prompt) []string {
	frames := []string{}
	for _, m := range p.messages {
		for _, b := range m.blocks {
			if isFrame(b) && (m.role == user || m.role == system) {
				frames = append(frames, b.text)
			}
		}
	}
	return frames
}

// warningsOf names what is accepted at the end of a request, but does harm.
func warningsOf(r *request) []string {
	warnings, n := []string{}, len(r.messages)
	if n == 0 || r.messages[n-1].role != user {
		return warnings
	}
	last, before := r.messages[n-1], message{}
	if n > 1 {
		before = r.messages[n-2]
	}
	if slices.ContainsFunc(last.blocks, isEmptyDelta) && (last.has(toolResult) || before.has(toolResult)) {
		warnings = append(warnings, "idle_frame")
	}
	isWords := func(b block) bool { return b.kind == text && !isFrame(b) }
	if slices.ContainsFunc(last.blocks, isFrame) && !slices.ContainsFunc(last.blocks, isWords) &&
		before.role == user && slices.ContainsFunc(before.blocks, isWords) {
		warnings = append(warnings, "frame_hides_question")
	}
	return warnings
}

// A composer keeps the kernel after each of the last request's frames, and so reads only those that are new.
type composer struct {
	reader guards.Reader
	steps  []composed
}

type composed struct {
	frame string
	held  guards.Copy
}

// compose fills in the kernel that the entry's frames give, from the last keyframe on.
func (c *composer) compose(e *Entry) {
	frames := e.Frames
	for i, frame := range slices.Backward(frames) {
		if guards.IsKeyframe(frame) {
			frames = frames[i:]
			break
		}
	}
	for i, frame := range frames {
		if i < len(c.steps) && c.steps[i].frame == frame {
			continue
		}
		c.steps = c.steps[:i]
		next := composed{frame: frame}
		if i > 0 {
			next.held = c.steps[i-1].held
		}
		if err := c.reader.Read(&next.held, strings.TrimSuffix(frame, "\n")+"\n"); err != nil {
			e.KernelError = err.Error()
			return
		}
		c.steps = append(c.steps, next)
	}
	if len(frames) > 0 {
		writer := notation.Writer{Limit: math.MaxInt32}
		writer.Keyframe(c.steps[len(frames)-1].held.Kernel())
		e.Kernel, e.Digest = string(writer.Buf), fmt.Sprintf("%x", sha256.Sum256(writer.Buf))
	}
}
