// Package metrics holds the server's Prometheus series.
package metrics

import (
	"errors"
	"slices"
	"strings"
	"time"

	grpcprom "github.com/grpc-ecosystem/go-grpc-middleware/providers/prometheus"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	dto "github.com/prometheus/client_model/go"

	"github.com/kernelframe/kernelframe"
	"github.com/kernelframe/kernelframe/encoder"
	"github.com/kernelframe/kernelframe/guards"
)

// The values of ReloadFailing's label.
const (
	FilesTLS    = "tls"
	FilesTokens = "tokens"
)

// Metrics has the series that frames touch ready-made, since finding one by its labels takes a lock.
type Metrics struct {
	frames                 [encoder.GuardTripped + 1]prometheus.Counter // by reason
	tokensSent, tokensFull prometheus.Counter
	deltaRatio, duration   prometheus.Histogram
	trips, rejections      *prometheus.CounterVec
	ReloadFailing          *prometheus.GaugeVec
	Callers                *Callers
	bills                  bills
	RPCs                   *grpcprom.ServerMetrics

	Registry *prometheus.Registry
	Register promauto.Factory
}

// New starts every series at 0. The causes are those that a stream can be refused for.
func New(causes []string) *Metrics {
	registry, rpcs := prometheus.NewRegistry(), grpcprom.NewServerMetrics()
	registry.MustRegister(rpcs, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	register := promauto.With(prometheus.WrapRegistererWithPrefix("kernelframe_", registry))
	counters := func(name, help string, labels ...string) *prometheus.CounterVec {
		return register.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	frames := counters("frames_total", "Frames made, by kind and by the reason for a keyframe.", "kind", "reason")
	tokens := counters("kernel_tokens_total", "Tokens of kernel blocks, as sent and as they would be in full.", "form")
	m := &Metrics{
		Registry: registry,
		Register: register,
		RPCs:     rpcs,
		Callers:  newCallers(causes, newUsageVectors(counters)),
		bills: bills{models: map[string]bool{}, tokens: counters("caller_billed_tokens_total",
			"Price-weighted input tokens of observed turns: as billed, and with the state as JSON.", "caller", "model", "form")},
		tokensSent: tokens.WithLabelValues("sent"),
		tokensFull: tokens.WithLabelValues("full"),
		trips:      counters("guard_trips_total", "Drafts that a guard refused.", "guard"),
		rejections: counters("rejections_total", "Streams and connections that the server refused or ended.", "cause"),
		ReloadFailing: register.NewGaugeVec(prometheus.GaugeOpts{
			Name: "reload_failing", Help: "1 while changed files cannot be loaded, and the old ones stay in use.",
		}, []string{"files"}),
		deltaRatio: register.NewHistogram(prometheus.HistogramOpts{
			Name: "delta_ratio", Help: "A delta's tokens over those of the complete kernel.",
			Buckets: []float64{.01, .02, .05, .1, .15, .2, .3, .4, .6, .8, 1},
		}),
		duration: register.NewHistogram(prometheus.HistogramOpts{
			Name: "frame_duration_seconds", Help: "Time from a decoded request to its checked and counted frame.",
			Buckets: []float64{1e-5, 2.5e-5, 5e-5, 1e-4, 2.5e-4, 5e-4, .001, .0025, .005, .01, .025, .05, .1, .25, 1, 5},
		}),
	}
	m.frames[encoder.NoReason] = frames.WithLabelValues("delta", "none")
	for reason := encoder.Open; reason <= encoder.GuardTripped; reason++ {
		m.frames[reason] = frames.WithLabelValues("keyframe", reason.String())
	}
	for _, guard := range guards.All {
		m.trips.WithLabelValues(string(guard))
	}
	for _, why := range causes {
		m.rejections.WithLabelValues(why)
	}
	m.ReloadFailing.WithLabelValues(FilesTLS)
	m.ReloadFailing.WithLabelValues(FilesTokens)
	return m
}

// Gather leaves out the middleware's counts of messages, which the server does not feed.
func (m *Metrics) Gather() ([]*dto.MetricFamily, error) {
	families, err := m.Registry.Gather()
	return slices.DeleteFunc(families, func(family *dto.MetricFamily) bool {
		return strings.HasPrefix(family.GetName(), "grpc_server_msg_")
	}), err
}

// CountRejection counts a refused stream. The caller may be empty.
func (m *Metrics) CountRejection(caller, why string) {
	m.rejections.WithLabelValues(why).Inc()
	if m.Callers.Label(caller) {
		m.Callers.Rejections.WithLabelValues(caller, why).Inc()
	}
}

// CountFrame counts a frame that took so long to make.
func (m *Metrics) CountFrame(frame *kernelframe.Frame, took time.Duration) {
	sent, full := float64(frame.Tokens.KernelSent), float64(frame.Tokens.KernelFull)
	reason := frame.Reason
	if reason == encoder.Open && frame.Transient {
		reason = encoder.StatelessRedraw // it was asked for, and says nothing of how deltas are doing
	}
	m.frames[reason].Inc()
	m.tokensSent.Add(sent)
	m.tokensFull.Add(full)
	m.duration.Observe(took.Seconds())
	if frame.IsDelta() {
		m.deltaRatio.Observe(sent / full)
	}
}

// CountTrip counts a guard's refusal.
func (m *Metrics) CountTrip(err error) {
	if trip, ok := errors.AsType[*guards.Error](err); ok {
		m.trips.WithLabelValues(string(trip.Guard)).Inc()
	}
}
