//go:build deploy

package deploy_test

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestLoadChecksWhatTheServerMade(t *testing.T) {
	t.Parallel()
	program, server := built("load"), built("frame-server")
	trace := func(text string) string {
		return "--trace=" + write(t, filepath.Join(t.TempDir(), "trace.jsonl"), text)
	}
	for _, c := range []struct {
		flags []string
		ok    bool
		want  string
	}{
		{[]string{"--trace=../examples/traces/day.jsonl"}, true, "3 streams of 200 wakes, and the server made 21 keyframes and 579 deltas"},
		{[]string{"--trace=../examples/traces/pat.requests.jsonl", "--requests"}, true, "3 streams of 9 wakes"},
		{[]string{trace("{\"a\":\"{{.Nothing}}\"}\r\n")}, true, "made 3 keyframes"},
		{[]string{trace("{\"a\":1}\n" + strings.Repeat("[", 999) + strings.Repeat("]", 999))}, false, "only 3 frames were made for 6 wakes; the server refused 3 streams"},
		{[]string{trace("\n")}, false, "trace.jsonl"},
		{[]string{"--token-file=load/ghz.json"}, false, "needs --ca"},
	} {
		said, err := command(t, program, append(c.flags, "--streams=3", "--ghz=../bin/ghz", "--server", server)...).CombinedOutput()
		if (err == nil) != c.ok || !strings.Contains(string(said), c.want) {
			t.Errorf("%v: want %q, got %v:\n%s", c.flags, c.want, err, said)
		}
	}
}
