package bill

// account is the bill of one conversation, and the tokens that it has in its prompt and in the cache.
type account struct {
	total                   float64
	legend, history, cached int
}

// charge bills one wake's prompt, which ends in so many tokens that are kept, and then so many that are not.
func (a *account) charge(t Terms, wake, kept, transient int) {
	system := t.PromptTokens + a.legend
	if t.compacts(wake) {
		a.history, a.cached = 0, t.cacheable(system)
	}
	a.history += kept
	read := a.cached
	a.cached = t.cacheable(system + a.history)
	written, plain := a.cached-read, system+a.history+transient-a.cached
	a.total += t.CacheRead*float64(read) + t.CacheWrite*float64(written) + float64(plain)
	a.history += t.TurnTokens
}

func (t Terms) cacheable(prefix int) int {
	if prefix < t.CacheMin {
		return 0
	}
	return prefix
}
