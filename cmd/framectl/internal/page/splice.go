package page

// splice returns text as parts, each a string or a [start, end] range of the characters of before. A page
// that held every complete kernel whole would grow with the turns times the kernel, and not with what changed.
func splice(before, text []rune) (parts []any) {
	const block = 16
	blocks := make(map[[block]rune]int, len(before)/block)
	for at := len(before) - block - len(before)%block; at >= 0; at -= block {
		blocks[[block]rune(before[at:])] = at // the first of equal blocks has the most after it to match
	}
	done := 0
	for at := 0; at+block <= len(text); at++ {
		from, found := blocks[[block]rune(text[at:])]
		if !found {
			continue
		}
		for at > done && from > 0 && text[at-1] == before[from-1] {
			at, from = at-1, from-1
		}
		length := block
		for at+length < len(text) && from+length < len(before) && text[at+length] == before[from+length] {
			length++
		}
		parts = append(parts, string(text[done:at]), [2]int{from, from + length})
		at, done = at+length-1, at+length
	}
	return append(parts, string(text[done:]))
}
