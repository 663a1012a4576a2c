package history

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// Transcript is the frames in some messages from the last keyframe on, whoever wrote them.
type Transcript struct {
	frames []string // oldest first
	Miss   Miss     // why there are none
}

// Transcript collects the frames in messages. It gives none if the model might see fewer, or take other text for one.
func (l *Ledger) Transcript(messages List) Transcript {
	var frames []string
	for found := range l.marks(messages) {
		if found.miss != "" {
			return Transcript{Miss: found.miss}
		}
		if !utf8.ValidString(blockOf(found.frame)) {
			return Transcript{Miss: ForeignFrame}
		}
		if frames = append(frames, found.frame); strings.HasPrefix(found.frame, KeyframeLead) {
			slices.Reverse(frames)
			return Transcript{frames: frames}
		}
	}
	return Transcript{Miss: NoKeyframe}
}

// Blocks returns the frames' kernel blocks.
func (t Transcript) Blocks() []string {
	blocks := make([]string, len(t.frames))
	for i, frame := range t.frames {
		blocks[i] = blockOf(frame)
	}
	return blocks
}

// blockOf returns the kernel block that text starts with, with one final newline.
// Spaces at the end of its last line stay, since a quoted line may end in them.
func blockOf(text string) string {
	block, _, _ := strings.Cut(text, "\n\n")
	end := len(strings.TrimRight(block, whiteSpace))
	if rest := strings.IndexByte(text[end:], '\n'); rest >= 0 {
		return text[:end+rest+1]
	}
	return text + "\n"
}
