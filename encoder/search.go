package encoder

import (
	"index/suffixarray"
	"strings"
)

// searcher finds words in one text. It scans for the first few, and then builds an index, so that many
// searches together take about linear time.
type searcher struct {
	text  string
	scans int
	index *suffixarray.Index
}

const mostScans = 128

// count returns at how many places the words start: 0, 1, or 2 for several.
func (s *searcher) count(words string) int {
	if s.scans++; s.scans > mostScans {
		if s.index == nil {
			s.index = suffixarray.New([]byte(s.text))
		}
		return len(s.index.Lookup([]byte(words), 2))
	}
	at := strings.Index(s.text, words)
	switch {
	case at < 0:
		return 0
	case strings.Contains(s.text[at+1:], words):
		return 2
	}
	return 1
}
