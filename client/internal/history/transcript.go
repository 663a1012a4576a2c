package history

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// Transcript returns the kernel blocks in messages from the last keyframe on, whoever wrote them.
// It returns none, and the reason, if they might not be all that the model takes for frames.
func (l *Ledger) Transcript(messages List) ([]string, Miss) {
	var blocks []string
	for i := messages.Len() - 1; i >= 0; i-- {
		for _, found := range l.cache.read(messages, i).marks {
			if found.miss != "" {
				return nil, found.miss
			}
			block := blockOf(found.frame)
			if !utf8.ValidString(block) {
				return nil, ForeignFrame
			}
			if blocks = append(blocks, block); strings.HasPrefix(block, KeyframeLead) {
				slices.Reverse(blocks)
				return blocks, ""
			}
		}
	}
	return nil, NoKeyframe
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
