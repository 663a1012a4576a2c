package replica

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

// Counts are the metrics that show whether a server did its work.
type Counts struct {
	Keyframes, Deltas, GuardTrips, Rejections, Streams int
}

// Frames returns the number of frames of both kinds.
func (c Counts) Frames() int { return c.Keyframes + c.Deltas }

// Scrape sums the counts of the servers at some metrics addresses.
func Scrape(ctx context.Context, addresses ...string) (Counts, error) {
	var counts Counts
	for _, address := range addresses {
		if err := counts.add(ctx, address); err != nil {
			return Counts{}, fmt.Errorf("metrics of %s: %w", address, err)
		}
	}
	return counts, nil
}

func (c *Counts) add(ctx context.Context, address string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+"/metrics", nil)
	if err != nil {
		return err
	}
	page, err := (&http.Client{Timeout: 30 * time.Second}).Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = page.Body.Close() }()
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(page.Body)
	if err != nil {
		return err
	}
	if families["kernelframe_frames_total"] == nil {
		return fmt.Errorf("no kernelframe_frames_total in its answer (%s)", page.Status)
	}
	sum := func(name, kind string) (total int) {
		for _, series := range families["kernelframe_"+name].GetMetric() {
			wanted := kind == ""
			for _, label := range series.GetLabel() {
				wanted = wanted || label.GetName() == "kind" && label.GetValue() == kind
			}
			if wanted {
				total += int(series.GetCounter().GetValue() + series.GetGauge().GetValue())
			}
		}
		return total
	}
	c.Keyframes += sum("frames_total", "keyframe")
	c.Deltas += sum("frames_total", "delta")
	c.GuardTrips += sum("guard_trips_total", "")
	c.Rejections += sum("rejections_total", "")
	c.Streams += sum("streams_active", "")
	return nil
}
