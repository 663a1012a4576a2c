package randomstate

import (
	"fmt"
	"slices"
	"strings"
)

// awkwardLines repeat, are blank, start alike, or look like notation.
var awkwardLines = []string{
	"", "", "", " ", "```", "```go", "}", "\t}", "- [ ] todo", "  - [ ] todo", "## Step 1", "## Step 10", "> quoted", ">", `>"x"`, `"`, `a\nb`, "trailing  ",
	"KERNEL DELTA (unlisted fields unchanged)", "KERNEL (complete; replaces all earlier kernel state)", " added at end:", "PANE x", "a\rb", "a\u2028b", "bell\a",
}

func (s Source) line() string {
	if s.IntN(3) == 0 {
		return Pick(s, awkwardLines)
	}
	return fmt.Sprintf("%s the %s number %d, and then some more words", Pick(s, []string{"- check", "  read", "цена"}), Pick(s, plainKeys), s.IntN(300))
}

// Document returns a string of several lines.
func (s Source) Document() string {
	lines := make([]string, Pick(s, []int{2, 3, 10, 40}))
	for i := range lines {
		lines[i] = s.line()
	}
	end := Pick(s, []string{"\n", "\n", "\n", "\r\n"})
	return strings.Join(lines, end) + Pick(s, []string{"", end})
}

func (s Source) editDocument(text string) string {
	end := "\n"
	if strings.Contains(text, "\r\n") {
		end = "\r\n"
	}
	lines := strings.Split(text, end)
	for range 1 + s.IntN(3) {
		from := s.IntN(len(lines) + 1)
		to, added := min(from+s.IntN(2)*s.IntN(5), len(lines)), make([]string, s.IntN(3))
		for i := range added {
			added[i] = s.line()
		}
		lines = slices.Replace(lines, from, to, added...)
	}
	return strings.Join(lines, end)
}

// EditedText returns a state with a long text, before and after its lines, which are all equal or all
// different, are shuffled and one is changed.
func EditedText(equal bool, size int) (states [2]string) {
	lines := make([]string, size)
	for i := range lines {
		if lines[i] = "the same words on every line"; !equal {
			lines[i] = fmt.Sprint("a line of its own, number ", i)
		}
	}
	for i := range states {
		states[i] = `{"ballast":"` + strings.Repeat("b", 40*size) + `","text":"` + strings.Join(lines, `\n`) + `"}`
		New(1).Shuffle(size, func(i, j int) { lines[i], lines[j] = lines[j], lines[i] })
		lines[size/2] = "changed"
	}
	return states
}
