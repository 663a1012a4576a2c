// Package metrics holds the server's Prometheus series.
package metrics

import (
	"slices"
	"strings"
	"sync"

	grpcprom "github.com/grpc-ecosystem/go-grpc-middleware/providers/prometheus"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	dto "github.com/prometheus/client_model/go"

	"github.com/kernelframe/kernelframe/encoder"
	"github.com/kernelframe/kernelframe/guards"
)

const prefix = "kernelframe_"

// Metrics has the series that frames touch ready-made, since finding one by its labels takes a lock.
type Metrics struct {
	ReloadFailing *prometheus.GaugeVec
	RPCs          *grpcprom.ServerMetrics

	registry                                   *prometheus.Registry
	frames                                     [encoder.GuardTripped + 1]prometheus.Counter // by reason
	tokensSent, tokensFull                     prometheus.Counter
	deltaRatio, duration                       prometheus.Histogram
	trips, rejections, callerRejections, bills *prometheus.CounterVec
	byCaller                                   []family

	mu      sync.Mutex
	callers map[string]*caller
	models  map[string]bool
}

// family is a counter whose labels are a caller and one of these values.
type family struct {
	*prometheus.CounterVec
	values []string
}

// New starts every series at 0. The causes are those that a stream can be refused for.
func New(version string, causes []string) *Metrics {
	m := &Metrics{registry: prometheus.NewRegistry(), RPCs: grpcprom.NewServerMetrics(), callers: map[string]*caller{}, models: map[string]bool{}}
	m.registry.MustRegister(m.RPCs, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	register := promauto.With(prometheus.WrapRegistererWithPrefix(prefix, m.registry))
	counters := func(name, help string, labels ...string) *prometheus.CounterVec {
		return register.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	byCaller := func(name, help, label string, values ...string) *prometheus.CounterVec {
		vector := counters("caller_"+name, help, "caller", label)
		m.byCaller = append(m.byCaller, family{vector, values})
		return vector
	}
	// The values are in the order of the tallies.
	byCaller("frames_total", "A caller's frames.", "kind", "keyframe", "delta")
	byCaller("frame_traits_total", "A caller's frames that were wasted keyframes, unproven deltas, resumed or transient.",
		"trait", "wasted", "unproven", "resumed", "transient")
	byCaller("tokens_total", "A caller's kernel tokens: all that were sent, and those in wasted keyframes.", "form", "sent", "wasted")
	byCaller("misses_total", "Why a caller's client found that the model did not hold its frames.", "miss", "no_keyframe", "frame_missing", "foreign_frame")
	m.callerRejections = byCaller("rejections_total", "A caller's streams that the server refused or ended.", "cause", causes...)
	m.bills = counters("caller_billed_tokens_total", "Price-weighted input tokens of observed turns: as billed, and with the state as JSON.", "caller", "model", "form")

	frames := counters("frames_total", "Frames made, by kind and by the reason for a keyframe.", "kind", "reason")
	m.frames[encoder.NoReason] = frames.WithLabelValues("delta", "none")
	for reason := encoder.Open; reason <= encoder.GuardTripped; reason++ {
		m.frames[reason] = frames.WithLabelValues("keyframe", reason.String())
	}
	tokens := counters("kernel_tokens_total", "Tokens of kernel blocks, as sent and as they would be in full.", "form")
	m.tokensSent, m.tokensFull = tokens.WithLabelValues("sent"), tokens.WithLabelValues("full")
	m.trips = counters("guard_trips_total", "Drafts that a guard refused.", "guard")
	for _, guard := range guards.All {
		m.trips.WithLabelValues(string(guard))
	}
	m.rejections = counters("rejections_total", "Streams and connections that the server refused or ended.", "cause")
	for _, why := range causes {
		m.rejections.WithLabelValues(why)
	}
	m.ReloadFailing = register.NewGaugeVec(prometheus.GaugeOpts{Name: "reload_failing", Help: "1 while changed files cannot be loaded."}, []string{"files"})
	m.deltaRatio = register.NewHistogram(prometheus.HistogramOpts{
		Name: "delta_ratio", Help: "A delta's tokens over those of the complete kernel.",
		Buckets: []float64{.01, .02, .05, .1, .15, .2, .3, .4, .6, .8, 1},
	})
	m.duration = register.NewHistogram(prometheus.HistogramOpts{
		Name: "frame_duration_seconds", Help: "Time from a decoded request to its checked and counted frame.",
		Buckets: []float64{1e-5, 2.5e-5, 5e-5, 1e-4, 2.5e-4, 5e-4, .001, .0025, .005, .01, .025, .05, .1, .25, 1, 5},
	})
	register.NewGauge(prometheus.GaugeOpts{Name: "build_info", Help: "Always 1.", ConstLabels: prometheus.Labels{"version": version}}).Set(1)
	return m
}

// Gauge adds a series that is read at each scrape.
func (m *Metrics) Gauge(name, help string, value func() int) {
	m.registry.MustRegister(prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: prefix + name, Help: help}, func() float64 { return float64(value()) }))
}

// Gather leaves out the middleware's counts of messages, which the server does not feed.
func (m *Metrics) Gather() ([]*dto.MetricFamily, error) {
	families, err := m.registry.Gather()
	return slices.DeleteFunc(families, func(family *dto.MetricFamily) bool {
		return strings.HasPrefix(family.GetName(), "grpc_server_msg_")
	}), err
}
