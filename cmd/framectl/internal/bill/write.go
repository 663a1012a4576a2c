package bill

import (
	"fmt"
	"io"
	"slices"
	"strings"
)

func (t Terms) String() string {
	compaction := "never compacted"
	if t.CompactEvery > 0 {
		compaction = fmt.Sprintf("compacted every %d wakes", t.CompactEvery)
	}
	return fmt.Sprintf("cache reads at %g and writes at %g, from %d tokens; %d other tokens and %d more a wake; %s",
		t.CacheRead, t.CacheWrite, t.CacheMin, t.PromptTokens, t.TurnTokens, compaction)
}

// Times says what a policy costs as a multiple of the cheapest.
func (b *Bill) Times(p *Policy) string {
	if b.Cheapest().Total() == 0 {
		return "-"
	}
	return fmt.Sprintf("%.2fx", p.Total()/b.Cheapest().Total())
}

// Verdict names the cheapest policy and the latest wakes at which the lead changed, a line for each.
func (b *Bill) Verdict() []string {
	const leadsShown = 4
	cheapest := b.Cheapest()
	lines := []string{fmt.Sprintf("%s, from wake %d on", cheapest.Name, cheapest.From)}
	for _, policy := range b.Policies {
		if policy != cheapest.Policy && ties(policy, cheapest.Policy) {
			lines[0] += ", tied with " + policy.Name
		}
	}
	for i, lead := range slices.Backward(b.Leads[:len(b.Leads)-1]) {
		if len(lines) == leadsShown && i > 0 { // a last one takes no more room than this note
			lines = append(lines, fmt.Sprintf("%d earlier leads are not shown", i+1))
			break
		}
		wakes := fmt.Sprintf("wake %d", lead.From)
		if last := b.Leads[i+1].From - 1; last > lead.From {
			wakes = fmt.Sprintf("wakes %d to %d", lead.From, last)
		}
		lines = append(lines, fmt.Sprintf("%s, had the run ended at %s", lead.Name, wakes))
	}
	if b.redrawn {
		lines = append(lines, "the stream's policy is stateless-redraw, so the conversation rows are billed without deltas")
	}
	return lines
}

// Write prints the bill.
func (b *Bill) Write(out io.Writer) error {
	var text strings.Builder
	fmt.Fprintf(&text, "\nbill       input tokens over the run, weighted by price\n           %s\n", b.Terms)
	for _, policy := range b.Policies {
		fmt.Fprintf(&text, "  %-19s %11.0f %8s  %s\n", policy.Name, policy.Total(), b.Times(policy), policy.About)
	}
	fmt.Fprintf(&text, "cheapest   %s\n", strings.Join(b.Verdict(), "\n           "))
	_, err := io.WriteString(out, text.String())
	return err
}
