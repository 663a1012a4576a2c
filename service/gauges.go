package service

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/kernelframe/kernelframe/service/internal/security"
)

// registerGauges adds the series that are read from the server's state at each scrape.
func (s *Server) registerGauges() {
	register, limits := s.metrics.Register, s.config.Limits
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

	if s.policy == (security.Policy{}) {
		s.metrics.Callers.Label(security.Anonymous)
	}
	s.metrics.Registry.MustRegister(prometheus.CollectorFunc(s.collectCallers))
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
		s.metrics.Callers.Label(name)
	}
	for _, name := range s.metrics.Callers.All() {
		most, capped := caps[name]
		if !capped {
			most = s.config.Limits.Streams
		}
		out <- prometheus.MustNewConstMetric(callerStreams, prometheus.GaugeValue, float64(s.gate.StreamsOf(name)), name)
		out <- prometheus.MustNewConstMetric(callerLimit, prometheus.GaugeValue, float64(most), name)
	}
	s.metrics.Callers.Rejections.Collect(out)
}
