package advice

import "strings"

// remembered returns a function that keeps its answers on short texts, since most come again at the next turn.
func remembered[T any](judge func(string) T) func(string) T {
	const most, longest = 1 << 13, 1 << 10
	known := map[string]T{}
	return func(text string) T {
		answer, found := known[text]
		if found {
			return answer
		}
		if len(known) >= most {
			clear(known)
		}
		if answer = judge(text); len(text) <= longest {
			known[strings.Clone(text)] = answer
		}
		return answer
	}
}
