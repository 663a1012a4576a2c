package client_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/kernelframe/kernelframe/client"
)

func TestAnAnchorFindsItsValue(t *testing.T) {
	frames, _ := serve(t)
	for want, names := range map[string][]string{
		`data-health.remaining_R.0`: {"data-health", "remaining_R", "0"},
		`positions."BRK.B".qty`:     {"positions", "BRK.B", "qty"},
		`"".a."*"`:                  {"", "a", "*"},
		`"say \"hi\""."a\n"."цена"`: {`say "hi"`, "a\n", "цена"},
	} {
		var state any = 42
		for _, name := range slices.Backward(names) {
			state = object{name: state}
		}
		frame, err := frames.Keyframe(t.Context(), state, client.Pane{Restates: []string{want}})
		if got := client.Anchor(names...); err != nil || got != want || !strings.HasSuffix(frame.Text, " 42\n") {
			t.Errorf("got %s, want %s, and then %+v, %v", got, want, frame, err)
		}
	}
}
