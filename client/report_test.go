package client_test

import (
	"testing"

	"github.com/kernelframe/kernelframe/client"
)

func TestTheServerLearnsOfMissesAndWaste(t *testing.T) {
	type counts struct{ noKeyframe, frameMissing, foreignFrame, wasted float64 }
	successor := func(a *agent, conversation *client.Conversation) *agent {
		return &agent{Conversation: conversation, t: a.t, messages: a.messages, turns: a.turns}
	}
	for name, c := range map[string]struct {
		then func(*client.Client, *agent)
		want counts // the first keyframe is always one no_keyframe
	}{
		"keeps its frames": {func(_ *client.Client, a *agent) { a.turn("") }, counts{1, 0, 0, 0}},
		"drops a delta": {func(_ *client.Client, a *agent) {
			a.messages = a.messages[:3]
			a.turn("not_held")
		}, counts{1, 1, 0, 1}},
		"cannot resume": {func(f *client.Client, a *agent) { successor(a, f.Conversation()).turn("open") }, counts{1, 0, 1, 1}},
		"resumes":       {func(f *client.Client, a *agent) { successor(a, f.Conversation(client.Resume())).turn("") }, counts{1, 0, 0, 0}},
		"asks for a keyframe": {func(f *client.Client, a *agent) {
			if frame, err := f.Keyframe(a.t.Context(), stateAt(1), client.Resume()); err != nil || !frame.Transient {
				a.t.Errorf("got %+v, %v", frame, err)
			}
		}, counts{1, 0, 0, 0}},
	} {
		t.Run(name, func(t *testing.T) {
			frames, server := serve(t)
			a := newAgent(t, frames.Conversation())
			a.turn("open")
			a.turn("")
			c.then(frames, a)
			misses := func(miss string) float64 {
				return server.Metric(`kernelframe_caller_misses_total{caller="anonymous",miss="` + miss + `"}`)
			}
			wasted := server.Metric(`kernelframe_caller_frame_traits_total{caller="anonymous",trait="wasted"}`)
			if got := (counts{misses("no_keyframe"), misses("frame_missing"), misses("foreign_frame"), wasted}); got != c.want {
				t.Errorf("got %+v, want %+v", got, c.want)
			}
		})
	}
}
