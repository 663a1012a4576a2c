package page

import "unicode/utf8"

// splice returns text as parts, each a string or a [start, end] range of the bytes of before. A page
// that held every complete kernel whole would grow with the wakes times the kernel, and not with what
// changed.
func splice(before, text string) (parts []any) {
	const block = 16
	blocks := make(map[string]int, len(before)/block)
	for at := len(before) - block - len(before)%block; at >= 0; at -= block {
		blocks[before[at:at+block]] = at // the first of equal blocks has the most after it to match
	}
	done := 0
	for at := 0; at+block <= len(text); {
		from, found := blocks[text[at:at+block]]
		if !found {
			at++
			continue
		}
		shift, start, end := from-at, at, at+block
		for start > done && start+shift > 0 && text[start-1] == before[start+shift-1] {
			start--
		}
		for end < len(text) && end+shift < len(before) && text[end] == before[end+shift] {
			end++
		}
		// The strings on either side must be whole UTF-8, to survive JSON.
		for !utf8.RuneStart(text[start]) {
			start++
		}
		for end < len(text) && !utf8.RuneStart(text[end]) {
			end--
		}
		if start > done {
			parts = append(parts, text[done:start])
		}
		parts = append(parts, [2]int{start + shift, end + shift})
		at, done = end, end
	}
	return append(parts, text[done:])
}
