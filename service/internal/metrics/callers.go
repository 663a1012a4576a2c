package metrics

import (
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
	mu         sync.Mutex
	known      map[string]bool
}

func newCallers(causes []string) *Callers {
	return &Callers{causes: causes, known: map[string]bool{}, Rejections: prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "kernelframe_caller_rejections_total", Help: "A caller's streams that the server refused or ended.",
	}, []string{"caller", "cause"})}
}

// Label starts a new name's series at 0, and reports whether the name has any.
func (c *Callers) Label(name string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.known[name] && name != "" && len(c.known) < maxCallerLabels {
		c.known[name] = true
		for _, why := range c.causes {
			c.Rejections.WithLabelValues(name, why)
		}
	}
	return c.known[name]
}

// All returns the names.
func (c *Callers) All() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Collect(maps.Keys(c.known))
}
