package compose

// streams follows the seq of every stream that writes to one history. A response does not name its
// stream, and workers may take turns, so all that is known is how many streams stand at each seq.
type streams struct {
	at         map[uint64]int
	unnumbered bool // the last frame had no seq, so the next may have any
}

// advance takes in a frame's seq, and reports whether it opens a stream or follows one's last frame.
func (s *streams) advance(seq uint64) bool {
	follows := seq <= 1 || s.unnumbered || s.at[seq-1] > 0
	if s.unnumbered = seq == 0; s.unnumbered {
		return true
	}
	if s.at == nil {
		s.at = map[uint64]int{}
	}
	if s.at[seq-1]--; s.at[seq-1] <= 0 {
		delete(s.at, seq-1)
	}
	s.at[seq]++
	return follows
}
