package main

import (
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"
)

// framectl models the cache by itself, so the mock is its judge. Some turns of this trace change nothing.
func TestReplayForetellsTheMocksBill(t *testing.T) {
	states, folder := statesOf("../../examples/traces/coding.jsonl", 56), t.TempDir()
	build := exec.CommandContext(t.Context(), "go", "-C", "../..", "build", "-o", folder, "./cmd/framectl")
	build.Stderr = os.Stderr
	must(0, build.Run())
	for _, c := range []struct {
		condition
		api   api
		flags string
	}{
		{condition{}, claude, ""},
		{condition{gap: every(1, 10*time.Minute), neverEmptied: true}, claude, "--turn-gap 10m --compact-every 0"},
		{condition{gap: every(1, 2*time.Hour)}, apis[1], "--turn-gap 2h"},
		{condition{replyTokens: 3000}, apis[3], "--turn-tokens 3000"},
		{nine[8], *nine[8].only, ""},
		{further[0], *further[0].only, ""},
	} {
		replay := exec.CommandContext(t.Context(), filepath.Join(folder, "framectl"), strings.Fields("replay - --no-advice --model "+c.api.model+" "+c.flags)...)
		replay.Stdin = strings.NewReader(strings.Join(states, "\n"))
		row := regexp.MustCompile(`\n  auto +\d+ +([\d.]+)x`).FindSubmatch(must(replay.Output()))
		if foretold, billed := must(strconv.ParseFloat(string(row[1]), 64)), measure("prepare", c.condition, c.api, states).whole; math.Abs(foretold-billed) > 0.05 {
			t.Errorf("%s %s: replay foretells %.2f of JSON's bill, and the mock bills %.2f", c.api.model, c.flags, foretold, billed)
		}
	}
}
