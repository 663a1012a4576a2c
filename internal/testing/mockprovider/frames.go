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

// framesIn returns the text parts of user and system messages that start as frames do.
func framesIn(p prompt) []string {
	frames := []string{}
	for _, m := range p.messages {
		for _, b := range m.blocks {
			isFrame := strings.HasPrefix(b.text, notation.KeyframeLead) || strings.HasPrefix(b.text+"\n", notation.DeltaLead)
			if isFrame && b.kind == text && (m.role == user || m.role == system) {
				frames = append(frames, b.text)
			}
		}
	}
	return frames
}

// compose fills in the kernel that the entry's frames give, from the last keyframe on.
func (e *Entry) compose() {
	frames := e.Frames
	for i, frame := range slices.Backward(frames) {
		if guards.IsKeyframe(frame) {
			frames = frames[i:]
			break
		}
	}
	var reader guards.Reader
	var held guards.Copy
	for _, frame := range frames {
		if err := reader.Read(&held, strings.TrimSuffix(frame, "\n")+"\n"); err != nil {
			e.KernelError = err.Error()
			return
		}
	}
	if kernel := held.Kernel(); kernel != nil {
		writer := notation.Writer{Limit: math.MaxInt32}
		writer.Keyframe(kernel)
		e.Kernel, e.Digest = string(writer.Buf), fmt.Sprintf("%x", sha256.Sum256(writer.Buf))
	}
}
