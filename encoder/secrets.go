package encoder

import (
	"iter"
	"strings"

	"github.com/kernelframe/kernelframe/internal/notation"
)

// deltaWords are the notation's own, and say nothing of a secret that is spelled like one.
const deltaWords = "KERNEL DELTA unlisted fields unchanged added removed moved replaced changed new order where at to after before start end first last row rows line lines"

// quotesSecret reports whether a delta has a redacted value that the complete kernel does not show. A delta
// points at things by their old values, and one of those may since have gained a label that hides it.
func quotesSecret(delta, complete []byte, secrets []string) bool {
	if len(secrets) == 0 {
		return false
	}
	inDelta, quoted := map[string]bool{}, map[string]bool{}
	for word := range wordsOf(string(delta)) {
		inDelta[word] = true
	}
	for _, secret := range secrets {
		if inDelta[secret] {
			quoted[secret] = true
		}
	}
	if len(quoted) > 0 {
		for word := range wordsOf(deltaWords + "\n" + string(complete)) {
			delete(quoted, word)
		}
	}
	return len(quoted) > 0
}

// wordsOf yields the names and values in a frame's text, without their quotes.
func wordsOf(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for text != "" {
			end := strings.IndexAny(text, " \n\"=,[]{}()")
			if end < 0 {
				end = len(text)
			} else if text[0] == '"' {
				end = notation.QuotedLen(text)
			}
			if end > 0 && !yield(notation.Unquote(strings.TrimSuffix(text[:end], ":"))) {
				return
			}
			text = text[max(end, 1):]
		}
	}
}
