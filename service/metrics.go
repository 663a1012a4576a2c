package service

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

	"github.com/kernelframe/kernelframe/encoder"
	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/guards"
)

// metrics holds the series that frames touch ready-made, since finding one by its labels takes a lock.
type metrics struct {
	frames                 [encoder.GuardTripped + 1]prometheus.Counter // by reason
	tokensSent, tokensFull prometheus.Counter
	deltaRatio, duration   prometheus.Histogram
	trips, rejections      *prometheus.CounterVec
	reloadFailing          *prometheus.GaugeVec
	callers                *callerLabels
	rpcs                   *grpcprom.ServerMetrics

	registry *prometheus.Registry
	register promauto.Factory
}

func newMetrics() *metrics {
	registry, rpcs := prometheus.NewRegistry(), grpcprom.NewServerMetrics()
	registry.MustRegister(rpcs, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	register := promauto.With(prometheus.WrapRegistererWithPrefix("kernelframe_", registry))
	counters := func(name, help string, labels ...string) *prometheus.CounterVec {
		return register.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	frames := counters("frames_total", "Frames made, by kind and by the reason for a keyframe.", "kind", "reason")
	tokens := counters("kernel_tokens_total", "Tokens of kernel blocks, as sent and as they would be in full.", "form")
	m := &metrics{
		registry:   registry,
		register:   register,
		rpcs:       rpcs,
		callers:    newCallerLabels(),
		tokensSent: tokens.WithLabelValues("sent"),
		tokensFull: tokens.WithLabelValues("full"),
		trips:      counters("guard_trips_total", "Drafts that a guard refused.", "guard"),
		rejections: counters("rejections_total", "Streams and connections that the server refused or ended.", "cause"),
		reloadFailing: register.NewGaugeVec(prometheus.GaugeOpts{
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
		m.frames[reason] = frames.WithLabelValues("keyframe", ReasonName(pb.KeyframeReason(reason)))
	}
	for _, guard := range guards.All {
		m.trips.WithLabelValues(string(guard))
	}
	for why := range refusals {
		m.rejections.WithLabelValues(string(why))
	}
	m.reloadFailing.WithLabelValues(filesTLS)
	m.reloadFailing.WithLabelValues(filesTokens)
	return m
}

// Gather leaves out the middleware's counts of messages, which perCall keeps at 0.
func (m *metrics) Gather() ([]*dto.MetricFamily, error) {
	families, err := m.registry.Gather()
	return slices.DeleteFunc(families, func(family *dto.MetricFamily) bool {
		return strings.HasPrefix(family.GetName(), "grpc_server_msg_")
	}), err
}

func (m *metrics) countRejection(caller string, why cause) {
	m.rejections.WithLabelValues(string(why)).Inc()
	if m.callers.label(caller) {
		m.callers.rejections.WithLabelValues(caller, string(why)).Inc()
	}
}

// ReasonName returns a keyframe's reason as metrics and reports spell it, such as "not_held".
func ReasonName(reason pb.KeyframeReason) string {
	return strings.ToLower(strings.TrimPrefix(reason.String(), "KEYFRAME_REASON_"))
}

func (m *metrics) countFrame(response *pb.FrameStreamResponse, took time.Duration) {
	sent, full := float64(response.GetTokens().GetKernelSent()), float64(response.GetTokens().GetKernelFull())
	m.frames[response.GetReason()].Inc()
	m.tokensSent.Add(sent)
	m.tokensFull.Add(full)
	m.duration.Observe(took.Seconds())
	if response.GetKind() == pb.FrameKind_FRAME_KIND_DELTA {
		m.deltaRatio.Observe(sent / full)
	}
}

func (m *metrics) countTrip(err error) {
	if trip, ok := errors.AsType[*guards.Error](err); ok {
		m.trips.WithLabelValues(string(trip.Guard)).Inc()
	}
}
