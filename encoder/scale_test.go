package encoder_test

import (
	"runtime"
	"testing"

	"github.com/kernelframe/kernelframe/encoder"
	"github.com/kernelframe/kernelframe/internal/testing/randomstate"
)

func TestMemoryGrowsWithTheList(t *testing.T) {
	allocated := func(states [2]string) float64 {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		c := newTalk(encoder.Wake{Encoding: encoder.Compact})
		_, _ = c.encode(states[0])
		if frame, err := c.encode(states[1]); frame.Reason != encoder.NoReason || err != nil {
			t.Errorf("a keyframe, for reason %d (%v)", frame.Reason, err)
		}
		runtime.ReadMemStats(&after)
		return float64(after.TotalAlloc - before.TotalAlloc)
	}
	for _, equal := range []bool{true, false} {
		if ratio := allocated(randomstate.EditedText(equal, 50_000)) / allocated(randomstate.EditedText(equal, 5_000)); ratio > 15 {
			t.Errorf("equal lines %v: ten times the lines takes %.1f times the memory", equal, ratio)
		}
	}
	for _, edit := range []string{"shuffle", "replace"} {
		if ratio := allocated(randomstate.EditedList("named", edit, 50_000)) / allocated(randomstate.EditedList("named", edit, 5_000)); ratio > 15 {
			t.Errorf("%s: ten times the rows takes %.1f times the memory", edit, ratio)
		}
	}
}

func TestADeltaCostsAboutWhatChanged(t *testing.T) {
	for _, form := range randomstate.ListForms {
		for _, edit := range []string{"slide", "swap"} {
			if form == "repeats" && edit == "swap" {
				continue // no member there can be pointed at
			}
			c, states := newTalk(encoder.Wake{Encoding: encoder.Compact}), randomstate.EditedList(form, edit, 1000)
			c.next(t, states[0])
			for _, state := range []string{states[1], states[0]} {
				if text := c.next(t, state).Text; len(text) > 160 {
					t.Errorf("%s, %s: %d bytes", form, edit, len(text))
				}
			}
		}
	}
}
