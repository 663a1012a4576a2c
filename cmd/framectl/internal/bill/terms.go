package bill

import (
	"errors"
	"fmt"
	"math"
)

// mostWorkers bounds the streams of a run, as each worker has one for each policy.
const mostWorkers = 100

// Terms are the provider's prices, as multiples of the input price, and the shape of the agent.
type Terms struct {
	CacheRead    float64 `default:"0.1" help:"The price of a token read from the cache, over the input price."`
	CacheWrite   float64 `default:"1.25" help:"The price of a token written to the cache, over the input price."`
	CacheMin     int     `default:"1024" help:"The shortest prefix that is cached, in tokens."`
	PromptTokens int     `default:"2000" help:"The system prompt and tools, without the legend."`
	TurnTokens   int     `default:"0" help:"Replies and tool results that each wake adds to the history."`
	CompactEvery int     `default:"0" help:"Compact the history after every so many wakes; 0 for never."`
	Workers      int     `default:"1" help:"Workers that take turns on one history, each with its own stream."`
	NoLegend     bool    `help:"Leave the legend out of the bill."`
}

// Check refuses terms that make no bill.
func (t Terms) Check() error {
	const most = 1e9
	for _, value := range []float64{t.CacheRead, t.CacheWrite, float64(t.CacheMin), float64(t.PromptTokens), float64(t.TurnTokens), float64(t.CompactEvery)} {
		if math.IsNaN(value) || value < 0 || value > most {
			return errors.New("the bill's prices and sizes must be from 0 to 1000000000")
		}
	}
	if t.Workers < 1 || t.Workers > mostWorkers {
		return fmt.Errorf("--workers must be from 1 to %d", mostWorkers)
	}
	return nil
}

// compacts reports whether the history is compacted just before a wake. Wakes count from 1.
func (t Terms) compacts(wake int) bool {
	return t.CompactEvery > 0 && wake > 1 && (wake-1)%t.CompactEvery == 0
}

func (t Terms) String() string {
	text := fmt.Sprintf("cache reads at %g and writes at %g, from %d tokens; %d other tokens and %d more a wake",
		t.CacheRead, t.CacheWrite, t.CacheMin, t.PromptTokens, t.TurnTokens)
	if t.CompactEvery > 0 {
		text += fmt.Sprintf("; compacted every %d wakes", t.CompactEvery)
	} else {
		text += "; never compacted"
	}
	if t.Workers > 1 {
		text += fmt.Sprintf("; %d workers", t.Workers)
	}
	if t.NoLegend {
		text += "; no legend"
	}
	return text
}
