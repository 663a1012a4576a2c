package metrics

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
)

// maxCallerLabels bounds the series, since an authority can issue any number of names.
const maxCallerLabels = 256

// Callers are the names that have series of their own.
type Callers struct {
	Rejections *prometheus.CounterVec
	causes     []string
	usage      map[string]*prometheus.CounterVec
	mu         sync.Mutex
	known      map[string]*[tallies]prometheus.Counter
	// others counts the callers that have no series of their own.
	others *[tallies]prometheus.Counter
}

func newCallers(causes []string, usage map[string]*prometheus.CounterVec) *Callers {
	return &Callers{causes: causes, usage: usage, known: map[string]*[tallies]prometheus.Counter{}, Rejections: prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "kernelframe_caller_rejections_total", Help: "A caller's streams that the server refused or ended.",
	}, []string{"caller", "cause"})}
}

// Label starts a new name's series at 0, and reports whether the name has any.
func (c *Callers) Label(name string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.known[name] == nil && name != "" && len(c.known) < maxCallerLabels {
		c.known[name] = c.newCounters(name)
		for _, why := range c.causes {
			c.Rejections.WithLabelValues(name, why)
		}
	}
	return c.known[name] != nil
}

func (c *Callers) newCounters(name string) *[tallies]prometheus.Counter {
	var counters [tallies]prometheus.Counter
	for i, s := range series {
		counters[i] = c.usage[s.metric].WithLabelValues(name, s.value)
	}
	return &counters
}

func (c *Callers) countersOf(name string) *[tallies]prometheus.Counter {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.known[name] == nil && c.others == nil {
		c.others = c.newCounters("(others)")
	}
	return cmp.Or(c.known[name], c.others)
}

// All returns the names.
func (c *Callers) All() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Collect(maps.Keys(c.known))
}
