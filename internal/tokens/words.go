package tokens

// isPlain reports whether both vocabularies' patterns take a piece whole, so that it needs no
// pattern match: an ASCII word with at most one sign before it, ASCII signs that end a line, or spaces.
func isPlain(piece []byte) bool {
	at := 0
	skip := func(low, high byte) {
		for at < len(piece) && low <= piece[at] && piece[at] <= high {
			at++
		}
	}
	if skip(' ', ' '); at == len(piece) {
		return true
	}
	at = 0
	if piece[0] == ' ' || isSign(piece[0]) {
		at++
	}
	word := at
	skip('A', 'Z')
	if skip('a', 'z'); at == word && at == 1 {
		for at < len(piece) && isSign(piece[at]) {
			at++
		}
		skip('\n', '\n')
	}
	return at == len(piece)
}

// merge joins a word's bytes, lowest rank first, and returns how many parts are left.
func (v *Vocabulary) merge(word []byte) int {
	type part struct{ start, rank int32 } // the rank of this part joined to the next
	parts := append(make([]part, 0, 64), make([]part, len(word)+1)...)
	rerank := func(i int) {
		if parts[i].rank = noRank; i+2 < len(parts) {
			parts[i].rank = v.rank(word[parts[i].start:parts[i+2].start])
		}
	}
	for i := len(word); i >= 0; i-- {
		parts[i].start = int32(i)
		rerank(i)
	}
	for {
		lowest := 0
		for i := range parts {
			if parts[i].rank < parts[lowest].rank {
				lowest = i
			}
		}
		if parts[lowest].rank == noRank {
			return len(parts) - 1
		}
		parts = append(parts[:lowest+1], parts[lowest+2:]...)
		rerank(lowest)
		rerank(max(lowest-1, 0))
	}
}
