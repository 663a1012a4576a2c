package encoder

import (
	"iter"
	"slices"
	"strings"

	"github.com/kernelframe/kernelframe/internal/notation"
)

// deltaWords are the notation's own, and say nothing of a secret that is spelled like one.
const deltaWords = "KERNEL DELTA unlisted fields unchanged added removed moved replaced changed the words where old new at to after through start end row rows line lines not there now still"

// quotesSecret reports whether a delta has a redacted value that the complete kernel does not show. A delta
// points at things by their old values, and one of those may since have gained a label that hides it.
func quotesSecret(delta, complete []byte, secrets []string) bool {
	quoted, inDelta := map[string]bool{}, slices.Sorted(wordsOf(string(delta)))
	for _, secret := range secrets {
		if _, found := slices.BinarySearch(inDelta, secret); found {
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

// editsSecret reports whether a text is edited that held a redacted value, which the kernel no longer
// shows. The edit could quote a part of it.
func editsSecret(changes *change, complete []byte, secrets []string) bool {
	var old, now []string
	var gather func(c *change)
	gather = func(c *change) {
		if c.action == edit && (c.node.IsSingle() || slices.ContainsFunc(c.steps, func(s step) bool { return s.rewords })) {
			old, now = appendTexts(old, c.held), appendTexts(now, c.node)
			return
		}
		for i := range c.within {
			gather(&c.within[i])
		}
	}
	if gather(changes); len(old) == 0 {
		return false
	}
	edited, shown := searcher{text: strings.Join(old, apart)}, searcher{text: strings.Join(append(now, string(complete)), apart)}
	return slices.ContainsFunc(secrets, func(secret string) bool { return edited.count(secret) > 0 && shown.count(secret) == 0 })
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
