package kernelframe_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"github.com/kernelframe/kernelframe"
	"github.com/kernelframe/kernelframe/internal/testing/randomstate"
)

// Nothing of a frame's state, digest or counts may depend on the frames before it: not on a member's last
// byte, on where rows stood, or on a transient frame.
func TestALastingSessionAgreesWithANewOne(t *testing.T) {
	for seed := range uint64(12) {
		random := randomstate.New(seed)
		options := randomstate.Pick(random, []kernelframe.Options{{}, {Policy: kernelframe.Checkpointed}, {Omit: []string{"**.b"}, Round: map[string]int{"**": 1}}})
		session, state, rows := kernelframe.Session{Options: options}, random.State(), []map[string]any{}
		newRow := func() map[string]any {
			row := map[string]any{"a": random.Float64(), "note": "a row that is long enough to count"}
			if seed%2 == 0 {
				row["id"] = random.Uint64()
			}
			if random.IntN(6) == 0 {
				row[randomstate.Pick(random, []string{"b", "c"})] = random.Value(2)
			}
			return row
		}
		for range 120 {
			rows = append(rows, newRow())
		}
		for wake := range 25 {
			state["table"], state["status"] = rows, map[string]any{"restartCount": wake / 3 % 2}
			text, _ := json.Marshal(state)
			got, err := session.Next(t.Context(), kernelframe.Wake{State: string(text)})
			want, wantErr := (&kernelframe.Session{Options: options}).Next(t.Context(), kernelframe.Wake{State: string(text)})
			if fmt.Sprint(err) != fmt.Sprint(wantErr) || len(got.Trips) > 0 || got.Digest != want.Digest || got.Tokens.KernelFull != want.Tokens.KernelFull {
				t.Fatalf("seed %d, wake %d: got %+v (%v), want %+v (%v)", seed, wake, got, err, want, wantErr)
			}
			delete(state, "table")
			delete(state, "status")
			random.Edit(state, true)
			switch at := random.IntN(len(rows) - 12); random.IntN(5) {
			case 0:
				rows = slices.Delete(rows, at, at+random.IntN(12))
			case 1:
				rows = slices.Insert(rows, at, newRow(), newRow())
			case 2:
				rows = slices.Concat(rows[at:], rows[:at])
			default:
				rows[at]["a"] = random.Float64()
			}
		}
	}
}

func TestAFaultInOneStateDoesNotSpoilTheNext(t *testing.T) {
	var session kernelframe.Session
	for _, state := range []string{`{"a":{"x":1},"b":{"x":2}}`, `{"a":{"x":3},"b":{"x":2},}`, `{"a":{"x":3},"b":{"x":2}}`} {
		got, err := session.Next(t.Context(), kernelframe.Wake{State: state})
		want, wantErr := new(kernelframe.Session).Next(t.Context(), kernelframe.Wake{State: state})
		if fmt.Sprint(err) != fmt.Sprint(wantErr) || got.Digest != want.Digest {
			t.Errorf("%s: got %q (%v), want %q (%v)", state, got.Text, err, want.Text, wantErr)
		}
	}
}
