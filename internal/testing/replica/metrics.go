package replica

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

// Metrics is a server's metrics page, by name.
type Metrics map[string]*dto.MetricFamily

// Read fetches the page at a metrics address. It fails if the page lacks a needed metric.
func Read(ctx context.Context, address string, needed ...string) (Metrics, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+"/metrics", nil)
	if err != nil {
		return nil, err
	}
	page, err := (&http.Client{Timeout: 30 * time.Second}).Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = page.Body.Close() }()
	parser := expfmt.NewTextParser(model.UTF8Validation)
	metrics, err := parser.TextToMetricFamilies(page.Body)
	for _, name := range needed {
		if err == nil && metrics[name] == nil {
			err = fmt.Errorf("no %s in its answer (%s)", name, page.Status)
		}
	}
	return metrics, err
}

// Sum adds up the series of a counter or a gauge: those of one kind, or all if kind is "".
func (m Metrics) Sum(name, kind string) (total float64) {
	isKind := func(label *dto.LabelPair) bool { return label.GetName() == "kind" && label.GetValue() == kind }
	for _, series := range m[name].GetMetric() {
		if kind == "" || slices.ContainsFunc(series.GetLabel(), isKind) {
			total += series.GetCounter().GetValue() + series.GetGauge().GetValue()
		}
	}
	return total
}

// Counts are the metrics that show whether a server did its work.
type Counts struct {
	Keyframes, Deltas, GuardTrips, Rejections, Streams int
}

// Frames returns the number of frames of both kinds.
func (c Counts) Frames() int { return c.Keyframes + c.Deltas }

// Scrape sums the counts of the servers at some metrics addresses.
func Scrape(ctx context.Context, addresses ...string) (c Counts, err error) {
	for _, address := range addresses {
		metrics, err := Read(ctx, address, "kernelframe_frames_total")
		if err != nil {
			return Counts{}, fmt.Errorf("metrics of %s: %w", address, err)
		}
		c.Keyframes += int(metrics.Sum("kernelframe_frames_total", "keyframe"))
		c.Deltas += int(metrics.Sum("kernelframe_frames_total", "delta"))
		c.GuardTrips += int(metrics.Sum("kernelframe_guard_trips_total", ""))
		c.Rejections += int(metrics.Sum("kernelframe_rejections_total", ""))
		c.Streams += int(metrics.Sum("kernelframe_streams_active", ""))
	}
	return c, nil
}
