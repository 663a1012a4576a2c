package encoder_test

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/kernelframe/kernelframe/encoder"
	"github.com/kernelframe/kernelframe/internal/randomstate"
)

var memberForms = map[string]func(i int) string{
	"named":   func(i int) string { return fmt.Sprintf(`{"id":"r%07d","px":%d,"side":"buy"}`, i, i%97) },
	"unnamed": func(i int) string { return fmt.Sprintf(`{"n":%d,"px":%d}`, 1e6+i, i%97) },
	"scalars": func(i int) string { return fmt.Sprint(1e6 + i) },
	"repeats": func(i int) string { return fmt.Sprint(i % 7) },
}

var listEdits = map[string]func(ids []int){
	"shuffle": func(ids []int) {
		randomstate.New(1).Shuffle(len(ids), func(i, j int) { ids[i], ids[j] = ids[j], ids[i] })
	},
	"replace": func(ids []int) {
		for i := range ids {
			ids[i] += len(ids)
		}
	},
	"slide": func(ids []int) {
		for i := range ids {
			ids[i]++
		}
	},
	"swap": func(ids []int) { slices.Reverse(ids[len(ids)/2:][:2]) },
}

// statePair returns a list before and after an edit. The ballast keeps the delta the smaller frame,
// so that it is written and composed in full.
func statePair(form, edit string, size int) (states [2]string) {
	ids := make([]int, size)
	for i := range ids {
		ids[i] = i
	}
	for i := range states {
		members := make([]string, size)
		for j, id := range ids {
			members[j] = memberForms[form](id)
		}
		states[i] = `{"ballast":"` + strings.Repeat("b", 30*size) + `","list":[` + strings.Join(members, ",") + `]}`
		listEdits[edit](ids)
	}
	return states
}

func TestMemoryGrowsWithTheList(t *testing.T) {
	allocated := func(states [2]string) float64 {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		c := newTalk(encoder.Wake{Encoding: encoder.Compact})
		c.next(t, states[0])
		if frame := c.next(t, states[1]); frame.Reason != encoder.NoReason {
			t.Errorf("a keyframe, for reason %d", frame.Reason)
		}
		runtime.ReadMemStats(&after)
		return float64(after.TotalAlloc - before.TotalAlloc)
	}
	for _, edit := range []string{"shuffle", "replace"} {
		if ratio := allocated(statePair("named", edit, 50_000)) / allocated(statePair("named", edit, 5_000)); ratio > 15 {
			t.Errorf("%s: ten times the rows takes %.1f times the memory", edit, ratio)
		}
	}
}

func TestADeltaCostsAboutWhatChanged(t *testing.T) {
	for form := range memberForms {
		for _, edit := range []string{"slide", "swap"} {
			if form == "repeats" && edit == "swap" {
				continue // no member there can be pointed at
			}
			c, states := newTalk(encoder.Wake{Encoding: encoder.Compact}), statePair(form, edit, 1000)
			c.next(t, states[0])
			for _, state := range []string{states[1], states[0]} {
				if text := c.next(t, state).Text; len(text) > 160 {
					t.Errorf("%s, %s: %d bytes", form, edit, len(text))
				}
			}
		}
	}
}

func BenchmarkListEdit(b *testing.B) {
	for _, form := range []string{"named", "unnamed", "scalars", "repeats"} {
		for _, edit := range []string{"shuffle", "replace"} {
			for _, size := range []int{5_000, 50_000} {
				b.Run(fmt.Sprintf("%s/%s/%d", form, edit, size), func(b *testing.B) {
					c, states := newTalk(encoder.Wake{Encoding: encoder.Compact}), statePair(form, edit, size)
					c.next(b, states[0])
					c.next(b, states[1])
					b.ReportAllocs()
					for i := 0; b.Loop(); i++ {
						if _, err := c.encode(states[i%2]); err != nil {
							b.Fatal(err)
						}
					}
				})
			}
		}
	}
}
