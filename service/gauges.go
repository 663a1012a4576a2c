package service

import (
	"maps"
	"slices"
	"sync"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/kernelframe/kernelframe/internal/auth"
)

// registerGauges adds the series that are read from the server's state at each scrape.
func (s *Server) registerGauges() {
	register, limits := s.metrics.register, s.config.Limits
	gauge := func(name, help string, value func() int) {
		register.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, func() float64 { return float64(value()) })
	}
	gauge("streams_active", "Open frame streams.", func() int { return s.gate.Usage().Streams })
	gauge("streams_limit", "The most open frame streams.", func() int { return limits.Streams })
	gauge("memory_held_bytes", "Memory held for connections, streams and frames.", func() int { return s.gate.Usage().MemoryBytes })
	gauge("memory_limit_bytes", "The most memory held.", func() int { return limits.MemoryBytes })
	gauge("connections_active", "Open gRPC connections.", func() int { return s.gate.Usage().Connections })
	if s.certs != nil {
		gauge("tls_certificate_expiry_timestamp_seconds", "When the server's certificate ends.", func() int { return int(s.certs.Expiry().Unix()) })
	}
	register.NewGauge(prometheus.GaugeOpts{
		Name: "build_info", Help: "Always 1.", ConstLabels: prometheus.Labels{"version": s.config.Version},
	}).Set(1)

	if s.policy == (auth.Policy{}) {
		s.metrics.callers.label(auth.Anonymous)
	}
	s.metrics.registry.MustRegister(prometheus.CollectorFunc(s.collectCallers))
}

var (
	callerStreams = prometheus.NewDesc("kernelframe_caller_streams_active", "A caller's open frame streams.", []string{"caller"}, nil)
	callerLimit   = prometheus.NewDesc("kernelframe_caller_streams_limit", "The most frame streams that a caller may open.", []string{"caller"}, nil)
)

func (s *Server) collectCallers(out chan<- prometheus.Metric) {
	var caps map[string]int
	if s.policy.Tokens != nil {
		caps = s.policy.Tokens.Get().Caps
	}
	for name := range caps {
		s.metrics.callers.label(name)
	}
	for _, name := range s.metrics.callers.all() {
		most, capped := caps[name]
		if !capped {
			most = s.config.Limits.Streams
		}
		out <- prometheus.MustNewConstMetric(callerStreams, prometheus.GaugeValue, float64(s.gate.StreamsOf(name)), name)
		out <- prometheus.MustNewConstMetric(callerLimit, prometheus.GaugeValue, float64(most), name)
	}
	s.metrics.callers.rejections.Collect(out)
}

// maxCallerLabels bounds the series, since an authority can issue any number of names.
const maxCallerLabels = 256

// callerLabels are the names that have series of their own.
type callerLabels struct {
	rejections *prometheus.CounterVec
	mu         sync.Mutex
	known      map[string]bool
}

func newCallerLabels() *callerLabels {
	return &callerLabels{known: map[string]bool{}, rejections: prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "kernelframe_caller_rejections_total", Help: "A caller's streams that the server refused or ended.",
	}, []string{"caller", "cause"})}
}

// label starts a new name's series at 0, and reports whether the name has any.
func (c *callerLabels) label(name string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.known[name] && name != "" && len(c.known) < maxCallerLabels {
		c.known[name] = true
		for why := range refusals {
			c.rejections.WithLabelValues(name, string(why))
		}
	}
	return c.known[name]
}

func (c *callerLabels) all() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Collect(maps.Keys(c.known))
}
