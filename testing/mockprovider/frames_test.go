package mockprovider_test

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"

	"github.com/kernelframe/kernelframe/internal/notation"
	"github.com/kernelframe/kernelframe/testing/mockprovider"
)

const (
	keyframe = notation.KeyframeLead + "a=1\nb=1\n"
	delta    = notation.DeltaLead + "b=2\n"
	composed = notation.KeyframeLead + "a=1\nb=2\n"
)

var keyframeMessage, deltaMessage = says("user", keyframe), says("user", delta)

func TestFramesComposeInEveryShape(t *testing.T) {
	c := newCaller(t)
	for _, request := range []call{
		claude(binding, keyframeMessage, ok, hi, clearing(delta)).withBetas(),
		chat("gpt-5.2", keyframeMessage, ok, turn("user", text("hi"), text(strings.TrimSpace(delta)))),
		responses("gpt-5.2", says("developer", delta)).with("previous_response_id", c.send(responses("gpt-5.2", keyframeMessage)).at("id")),
		gemini(parts("user", plain(delta), plain(keyframe), plain(delta))),
		bedrock("m", turn("user", plain(keyframe), plain(delta))),
	} {
		got := c.send(request)
		equal(t, got.Kernel, composed)
		equal(t, got.Digest, fmt.Sprintf("%x", sha256.Sum256([]byte(composed))))
	}
}

func TestFramesThatTheModelCannotSee(t *testing.T) {
	c, filler := newCaller(t), says("assistant", words(5000))
	c.Script(mockprovider.Reply{Compaction: "so far"}, mockprovider.Reply{Compaction: "so far"})
	compacted := says("assistant", c.send(claude(binding, keyframeMessage)).at("content"))
	compactedID := c.send(responses("gpt-5.6", keyframeMessage)).at("id")
	lost := func(request call, truncated int) {
		t.Helper()
		got := c.send(request)
		equal(t, got.Frames, []string{delta})
		equal(t, got.Truncated, truncated)
		equal(t, got.Kernel, "")
		equal(t, strings.Contains(got.KernelError, "no keyframe"), true)
	}
	lost(claude(binding, keyframeMessage, compacted, deltaMessage), 0)
	lost(claude(binding, compacted, deltaMessage), 0)
	lost(responses("gpt-5.6", deltaMessage).with("previous_response_id", compactedID), 0)
	lost(claude(binding, hi, clearing(keyframe), ok, deltaMessage).withBetas(), 0)
	lost(chat("gpt-5.2", hi, says("assistant", keyframe), deltaMessage), 0)
	lost(chat("llama3.2:3b", says("system", "be brief"), keyframeMessage, filler, deltaMessage), 2)
	c.SetContextTokens(1000)
	lost(responses("gpt-5.2", keyframeMessage, filler, deltaMessage).with("truncation", "auto"), 2)
}

func TestFramesComposeAfreshWhenTheHistoryForks(t *testing.T) {
	c := newCaller(t)
	for _, test := range []struct {
		deltas []string
		kernel string
	}{
		{[]string{"b=2", "a=3"}, "a=3\nb=2\n"}, {[]string{"b=2", "b=4"}, "a=1\nb=4\n"}, {[]string{"b=2"}, "a=1\nb=2\n"},
		{[]string{"a=5", "b=4"}, "a=5\nb=4\n"}, {[]string{"a=5", "=\""}, ""}, {[]string{"a=5"}, "a=5\nb=1\n"}, {nil, "a=1\nb=1\n"},
	} {
		messages := []any{keyframeMessage}
		for _, change := range test.deltas {
			messages = append(messages, says("user", notation.DeltaLead+change))
		}
		got := c.send(claude(notBinding, messages...))
		equal(t, strings.TrimPrefix(got.Kernel, notation.KeyframeLead), test.kernel)
		equal(t, got.KernelError != "", test.kernel == "")
	}
}

func TestHarmfulEndingsAreLogged(t *testing.T) {
	c := newCaller(t)
	warnings := func(request call) []string { return c.send(request).Warnings }
	equal(t, warnings(chat("gpt-5.2", hi, chatCall, chatResult, says("user", notation.DeltaLead))), []string{"idle_frame"})
	equal(t, warnings(claude(binding, hi, turn("assistant", toolUse), turn("user", toolResult, text(notation.DeltaLead)))), []string{"idle_frame"})
	equal(t, warnings(chat("gpt-5.2", hi, chatCall, chatResult, deltaMessage)), []string{})
	equal(t, warnings(chat("gpt-5.2", hi, keyframeMessage)), []string{"frame_hides_question"})
	equal(t, warnings(chat("gpt-5.2", keyframeMessage, hi)), []string{})
	equal(t, warnings(chat("gpt-5.2", turn("user", text("hi"), text(keyframe)))), []string{})
}
