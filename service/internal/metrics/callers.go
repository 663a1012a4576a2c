package metrics

import (
	"maps"
	"regexp"
	"slices"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/kernelframe/kernelframe/prompt"
)

// These bound the series, since an authority can issue any number of names, and a model's name comes back in a
// caller's memory.
const (
	maxCallers = 256
	maxModels  = 32
	others     = "(others)"
)

var modelLabel = regexp.MustCompile(`^[a-z][a-z0-9.-]{0,23}$`)

// caller has the counters of one name, or of all the others, by tally.
type caller struct {
	label    string
	counters []prometheus.Counter
}

// Meet starts a new caller's series at 0.
func (m *Metrics) Meet(name string) { m.caller(name) }

func (m *Metrics) caller(name string) *caller {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.callers[name] == nil && len(m.callers) >= maxCallers {
		name = others
	}
	if m.callers[name] == nil {
		m.callers[name] = &caller{label: name}
		for _, family := range m.byCaller {
			for _, value := range family.values {
				m.callers[name].counters = append(m.callers[name].counters, family.WithLabelValues(name, value))
			}
		}
	}
	return m.callers[name]
}

// CallerGauge adds a series for each caller with a label of its own, which is read at each scrape.
func (m *Metrics) CallerGauge(name, help string, value func(caller string) int) {
	description := prometheus.NewDesc(prefix+"caller_"+name, help, []string{"caller"}, nil)
	m.registry.MustRegister(prometheus.CollectorFunc(func(out chan<- prometheus.Metric) {
		m.mu.Lock()
		names := slices.Collect(maps.Keys(m.callers))
		m.mu.Unlock()
		for _, caller := range slices.DeleteFunc(names, func(caller string) bool { return caller == others }) {
			out <- prometheus.MustNewConstMetric(description, prometheus.GaugeValue, float64(value(caller)), caller)
		}
	}))
}

// CountRejection counts a refused stream. The caller may be empty.
func (m *Metrics) CountRejection(caller, why string) {
	if m.rejections.WithLabelValues(why).Inc(); caller != "" {
		m.callerRejections.WithLabelValues(m.caller(caller).label, why).Inc()
	}
}

// The labels of the two figures of a prompt.Savings: in earnest, and in shadow mode.
var (
	Billed   = [2]string{"billed", "baseline"}
	Foretold = [2]string{"shadow_foretold", "shadow_billed"}
)

// CountSavings counts observed turns. The model is a family's name from package prompt, or empty.
func (m *Metrics) CountSavings(caller, model string, savings prompt.Savings, forms [2]string) {
	if savings.Turns == 0 {
		return
	}
	caller = m.caller(caller).label
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.models) < maxModels && modelLabel.MatchString(model) {
		m.models[model] = true
	} else if !m.models[model] {
		model = others
	}
	m.bills.WithLabelValues(caller, model, forms[0]).Add(savings.Billed)
	m.bills.WithLabelValues(caller, model, forms[1]).Add(savings.Baseline)
}
