package bill

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/kernelframe/kernelframe/prompt"
)

// Terms are the model, and the shape of the agent's conversation.
type Terms struct {
	Model        string        `default:"claude-sonnet-4-6" help:"The model whose cache and prices are used."`
	TurnGap      time.Duration `default:"10s" help:"The time between turns."`
	PromptTokens int           `default:"2000" help:"The tokens of the system prompt and tools."`
	TurnTokens   int           `default:"300" help:"The tokens of replies and tool results that each turn adds."`
	CompactEvery int           `default:"50" help:"Empty the history after every so many turns; 0 for never."`
	Workers      int           `default:"1" help:"Processes that take turns on one history."`
	CacheRead    *float64      `placeholder:"PRICE" help:"The price of a token read from the cache, over the input price, in place of the model's."`
	CacheWrite   *float64      `placeholder:"PRICE" help:"Likewise, of a token written to it."`
	CacheMin     *int          `placeholder:"TOKENS" help:"Likewise, the shortest prefix that is cached."`
	NoLegend     bool          `help:"Leave the legend out of the bill."`
}

// Check refuses terms that make no bill.
func (t Terms) Check() error {
	const mostWorkers, mostTokens, mostPrice, longestGap = 100, 500_000, 100, 1000 * time.Hour
	switch model := t.model(); {
	case !(min(model.Read, model.Write) >= 0 && max(model.Read, model.Write) <= mostPrice):
		return fmt.Errorf("--cache-read and --cache-write must be from 0 to %d", mostPrice)
	case min(t.PromptTokens, t.TurnTokens) < 0 || max(t.PromptTokens, t.TurnTokens) > mostTokens:
		return fmt.Errorf("--prompt-tokens and --turn-tokens must be from 0 to %d", mostTokens)
	case t.CompactEvery < 0 || model.Least < 0:
		return errors.New("--compact-every and --cache-min must not be negative")
	case t.TurnGap < 0 || t.TurnGap > longestGap:
		return errors.New("--turn-gap must be from 0s to 1000h")
	case t.Workers < 1 || t.Workers > mostWorkers:
		return fmt.Errorf("--workers must be from 1 to %d", mostWorkers)
	}
	return nil
}

// noCache is the shortest prefix that a model with no cache would cache.
const noCache = math.MaxInt

// model returns the cache that the name and the flags come to. Nothing is promised of an unknown one.
func (t Terms) model() prompt.Terms {
	m := prompt.TermsOf(prompt.OpenAIChat, t.Model)
	if !m.IsKnown {
		m.Least, m.Lasts = 1024, 5*time.Minute // as most caches have, where prepare makes guesses that responses correct
	}
	m.Read, m.Write, m.Least = *cmp.Or(t.CacheRead, &m.Read), *cmp.Or(t.CacheWrite, &m.Write), *cmp.Or(t.CacheMin, &m.Least)
	if !m.IsKnown && t.CacheRead == nil || m.Read >= 1 && m.Write == 1 {
		m.Least = noCache
	}
	return m
}

// Describe says in three sentences what is priced.
func (t Terms) Describe() []string {
	m := t.model()
	model := fmt.Sprintf("The model is %s. Its cache reads at %g of the input price and writes at %g, from %d tokens.", t.Model, m.Read, m.Write, m.Least)
	if m.Least == noCache && t.CacheRead == nil {
		model = fmt.Sprintf("The model %q is not known, so it is priced with no cache. If it has one, give --cache-read.", t.Model)
	} else if m.Least == noCache {
		model = fmt.Sprintf("The model is %s, with no cache.", t.Model)
	}
	history := "The history is never emptied."
	if t.CompactEvery > 0 {
		history = fmt.Sprintf("The history is emptied every %d turns.", t.CompactEvery)
	}
	if t.Workers > 1 {
		history += fmt.Sprintf(" %d workers take turns.", t.Workers)
	}
	if t.NoLegend {
		history += " The legend is not billed."
	}
	return []string{model, fmt.Sprintf("Turns are %s apart, and each adds %d tokens to a system prompt of %d.", t.TurnGap, t.TurnTokens, t.PromptTokens), history}
}
