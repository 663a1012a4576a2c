package tokens

import "math"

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

// countPlain merges a short piece's bytes, lowest rank first, and returns how many parts are left.
// tiktoken has no way to do that without its pattern match, which costs twenty times as much.
func (v *Vocabulary) countPlain(piece []byte) int {
	if _, whole := v.ranks[string(piece)]; whole {
		return 1
	}
	type part struct{ start, rank int } // the rank of this part joined to the next
	parts := make([]part, len(piece)+1, maxPlain+1)
	rerank := func(i int) {
		if parts[i].rank = math.MaxInt; i+2 < len(parts) {
			if rank, known := v.ranks[string(piece[parts[i].start:parts[i+2].start])]; known {
				parts[i].rank = rank
			}
		}
	}
	for i := len(piece); i >= 0; i-- {
		parts[i].start = i
		rerank(i)
	}
	for {
		lowest := 0
		for i := range parts {
			if parts[i].rank < parts[lowest].rank {
				lowest = i
			}
		}
		if parts[lowest].rank == math.MaxInt {
			return len(parts) - 1
		}
		parts = append(parts[:lowest+1], parts[lowest+2:]...)
		rerank(lowest)
		rerank(max(lowest-1, 0))
	}
}
