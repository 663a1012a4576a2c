package metrics

import (
	"cmp"
	"regexp"
	"sync"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/kernelframe/kernelframe/prompt"
)

// maxModelLabels bounds the series, and modelLabel their text, since the name comes back in a caller's memory.
const maxModelLabels = 32

var modelLabel = regexp.MustCompile(`^[a-z][a-z0-9.-]{0,23}$`)

// bills counts what providers billed, by caller and model.
type bills struct {
	tokens *prometheus.CounterVec
	mu     sync.Mutex
	models map[string]bool
}

// CountSavings counts observed turns. The model is a family's name from package prompt, or empty.
func (m *Metrics) CountSavings(caller, model string, savings prompt.Savings) {
	m.CountBills(caller, model, savings, [2]string{"billed", "baseline"})
}

// CountBills is CountSavings with other labels for its two figures.
func (m *Metrics) CountBills(caller, model string, savings prompt.Savings, forms [2]string) {
	if savings.Turns == 0 {
		return
	}
	if !m.Callers.Label(caller) {
		caller = "(others)"
	}
	m.bills.mu.Lock()
	if len(m.bills.models) < maxModelLabels && modelLabel.MatchString(model) {
		m.bills.models[model] = true
	} else if !m.bills.models[model] {
		model = ""
	}
	m.bills.mu.Unlock()
	model = cmp.Or(model, "(others)")
	m.bills.tokens.WithLabelValues(caller, model, forms[0]).Add(savings.Billed)
	m.bills.tokens.WithLabelValues(caller, model, forms[1]).Add(savings.Baseline)
}
