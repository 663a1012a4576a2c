package service

import (
	"cmp"
	"net/http"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	"google.golang.org/grpc/health/grpc_health_v1"
)

// AdminHandler serves /metrics, /healthz and /readyz.
func (s *Server) AdminHandler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(s.metrics, promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("ok\n")) })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, r *http.Request) {
		state, err := s.health.Check(r.Context(), &grpc_health_v1.HealthCheckRequest{})
		if err != nil || state.GetStatus() != grpc_health_v1.HealthCheckResponse_SERVING {
			http.Error(w, "not ready", http.StatusServiceUnavailable)
			return
		}
		_, _ = w.Write([]byte("ok\n"))
	})
	return mux
}

// registerGauges adds the series that are read from the server's state at each scrape.
func (s *Server) registerGauges() {
	m, limits := s.metrics, s.config.Limits
	m.Gauge("streams_active", "Open frame streams.", func() int { return s.gate.Usage().Streams })
	m.Gauge("streams_limit", "The most open frame streams.", func() int { return limits.Streams })
	m.Gauge("memory_held_bytes", "Memory held for connections, streams and frames.", func() int { return s.gate.Usage().MemoryBytes })
	m.Gauge("memory_limit_bytes", "The most memory held.", func() int { return limits.MemoryBytes })
	m.Gauge("connections_active", "Open gRPC and HTTP connections.", func() int { return s.gate.Usage().Connections })
	if s.certs != nil {
		m.Gauge("tls_certificate_expiry_timestamp_seconds", "When the server's certificate ends.", func() int {
			return int(s.certs.Get().Certificates[0].Leaf.NotAfter.Unix())
		})
	}
	m.CallerGauge("streams_active", "A caller's open frame streams.", s.gate.StreamsOf)
	m.CallerGauge("streams_limit", "The most frame streams that a caller may open.", func(caller string) int {
		return cmp.Or(s.policy.Callers()[caller], limits.Streams)
	})
}
