package advice

import (
	"slices"
	"strings"
	"unicode"

	"github.com/kernelframe/kernelframe/internal/notation"
)

// shortestCopy is the least that is looked for. Shorter values turn up by chance.
const shortestCopy = 6

// copies finds the values of secrets in other text.
type copies struct {
	values  map[string]bool
	lengths map[string][]int // of the values, by how they start
}

func (c copies) add(value string) {
	const most, longest = 1 << 16, 512
	if len(value) < shortestCopy || len(value) > longest || c.values[value] || len(c.values) >= most || placeholder.MatchString(value) {
		return
	}
	value = strings.Clone(value)
	if c.values[value] = true; !slices.Contains(c.lengths[value[:shortestCopy]], len(value)) {
		c.lengths[value[:shortestCopy]] = append(c.lengths[value[:shortestCopy]], len(value))
	}
}

// addRedacted adds the values that stand in fewer places once a state is redacted. Redaction errs towards
// hiding, so a plain word among them is taken for no secret.
func (c copies) addRedacted(whole, redacted *notation.Node) {
	places := map[string]int{}
	eachValue(whole, func(value string) { places[value]++ })
	eachValue(redacted, func(value string) { places[value]-- })
	for value, hidden := range places {
		if hidden > 0 && strings.ContainsFunc(value, func(r rune) bool { return !unicode.IsLetter(r) }) {
			c.add(value)
		}
	}
}

func (c copies) areIn(text string) bool {
	for at := 0; len(c.values) > 0 && at+shortestCopy <= len(text); at++ {
		for _, length := range c.lengths[text[at:at+shortestCopy]] {
			if at+length <= len(text) && c.values[text[at:at+length]] {
				return true
			}
		}
	}
	return false
}

func eachValue(node *notation.Node, use func(string)) {
	if node.Kind == notation.Scalar || node.Kind == notation.Lines {
		use(node.Content())
		return
	}
	for _, member := range notation.Unnamed(node).Members {
		eachValue(&member, use)
	}
}
