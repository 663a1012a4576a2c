package bill

import (
	"fmt"
	"io"
	"math"
	"strings"
)

// Cheapest returns the row that costs least over the run, which must have a wake.
func (b *Bill) Cheapest() *Row { return b.cheapest(func(*Row) bool { return true }) }

// cheapest compares whole tokens, so that a rounding error cannot break a tie.
func (b *Bill) cheapest(allowed func(*Row) bool) (best *Row) {
	for _, row := range b.Rows {
		if allowed(row) && (best == nil || math.Round(row.Share()) < math.Round(best.Share())) {
			best = row
		}
	}
	return best
}

// Times says what a row costs as a multiple of JSON last, which is never free.
func (b *Bill) Times(row *Row) string { return fmt.Sprintf("%.2fx", row.Share()/b.Rows[0].Share()) }

// Advice says in one sentence what to use and what it saves. If that needs messages to vanish from the
// history, a second sentence says what to use where none may. A last one says if the state was cut.
func (b *Bill) Advice() []string {
	last, appended, best := b.Rows[0], b.Rows[1], b.Cheapest()
	advice := []string{"Use " + saving(best, last)}
	if !best.appendsOnly {
		advice = append(advice, "If your provider lets no message vanish, use "+saving(b.cheapest(func(r *Row) bool { return r.appendsOnly }), appended))
	}
	if b.cut {
		advice = append(advice, "The JSON rows are of the uncut state, so they do not gain from omit, redact or round.")
	}
	return advice
}

func saving(best, alternative *Row) string {
	switch {
	case best == alternative:
		return best.advice + ": no policy is cheaper on this trace."
	case best.Share() < 0:
		return best.advice + ": it makes the prompt long enough to be cached, which saves more than the state costs."
	}
	return fmt.Sprintf("%s: the state costs %.1f%% less than with %s.", best.advice, 100*(1-best.Share()/alternative.Share()), alternative.advice)
}

// Write prints the bill.
func (b *Bill) Write(out io.Writer) error {
	var text strings.Builder
	fmt.Fprintf(&text, "\nbill       the state's share: input tokens weighted by price, and as a multiple of JSON last\n           %s\n", b.Terms)
	width := 0
	for _, row := range b.Rows {
		width = max(width, len(row.Name))
	}
	for _, row := range b.Rows {
		fmt.Fprintf(&text, "  %-*s %10.0f %7s  %s\n", width, row.Name, row.Share(), b.Times(row), row.About)
	}
	fmt.Fprintf(&text, "\n%s\n", strings.Join(b.Advice(), "\n"))
	_, err := io.WriteString(out, text.String())
	return err
}
