package recall

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/kernelframe/kernelframe/internal/notation"
)

const longestLine = 2 * longestValue

var word = regexp.MustCompile(`[\pL\pN]+`)

func isAskableLine(line string) bool {
	return len(line) <= longestLine && !strings.ContainsFunc(line, func(r rune) bool { return !unicode.IsPrint(r) || r == unicode.ReplacementChar })
}

// addText notes the facts of a string of several lines. Indents and blank lines do not count.
func (s *state) addText(text *notation.Node, in place) {
	var lines []string
	var pairs [][]string
	for _, member := range text.Members {
		if line := strings.TrimSpace(member.Text); line != "" {
			lines, pairs = append(lines, line), append(pairs, wordPairs(line))
		}
	}
	lineCounts, pairCounts := countEach(lines), countEach(slices.Concat(pairs...))
	for i, line := range lines {
		if !isAskableLine(line) {
			continue
		}
		s.note(hasLine, in, yes, "whether %s has exactly the line «%s»", in.path, line)
		if i > 0 && lineCounts[lines[i-1]] == 1 && isAskableLine(lines[i-1]) {
			s.note(nextLine, place{}, line, "the line that is next in %s after «%s»", in.path, lines[i-1])
		}
		if i == len(lines)-1 {
			s.note(nextLine, place{}, line, "the line that is last in %s", in.path)
		}
		// Most of a line's pairs outlive an edit, so one question has the old wording and then the new.
		for _, pair := range pairs[i] {
			if pairCounts[pair] == 1 && !strings.ContainsFunc(pair, unicode.IsNumber) {
				s.facts = append(s.facts, fact{topic: wording, text: fmt.Sprintf("the line of %s with the words «%s»", in.path, pair), answer: line, subject: in.path})
			}
		}
	}
}

// wordPairs returns each two neighbouring words of a line, in lower case. It passes over single
// characters, such as the x of a ticked box.
func wordPairs(line string) (pairs []string) {
	words := word.FindAllString(strings.ToLower(line), -1)
	for i := 1; i < len(words); i++ {
		if len(words[i-1]) > 1 && len(words[i]) > 1 {
			pairs = append(pairs, words[i-1]+" "+words[i])
		}
	}
	return pairs
}
