package encoder_test

import (
	"flag"
	"maps"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/kernelframe/kernelframe/encoder"
)

var update = flag.Bool("update", false, "rewrite the frames in the docs")

// An example is a block of states, one a line, and then the frame of the last.
var example = regexp.MustCompile("(?s)(```jsonl( fields)?\n(.*?)```\n+```text\n)(.*?)```")

// The examples in the format's specification are its goldens.
func TestTheFormatsExamplesAreTrue(t *testing.T) {
	const path = "../docs/format.md"
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	examples := 0
	rewritten := example.ReplaceAllStringFunc(string(page), func(block string) string {
		examples++
		parts := example.FindStringSubmatch(block)
		c := newTalk(encoder.Wake{Encoding: encoder.Compact})
		if parts[2] != "" {
			c.wake.Encoding = encoder.Fields
		}
		states, text := strings.Split(strings.TrimSpace(parts[3]), "\n"), ""
		for _, state := range states {
			if len(states) > 1 {
				state = withBallast(t, state)
			}
			text = c.next(t, state).Text
		}
		if text != parts[4] && !*update {
			t.Errorf("%s gives\n%s\nand the page says\n%s", parts[3], text, parts[4])
		}
		return parts[1] + text + "```"
	})
	if examples < 4 {
		t.Errorf("only %d examples were found", examples)
	}
	if *update {
		if err := os.WriteFile(path, []byte(rewritten), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

// withBallast adds the rest of a state, which stands still, so that the delta is the smaller frame.
func withBallast(t *testing.T, state string) string {
	sections := map[string]jsontext.Value{"ballast": jsontext.Value(`"` + strings.Repeat("b", 500) + `"`)}
	var given map[string]jsontext.Value
	if err := json.Unmarshal([]byte(state), &given); err != nil {
		t.Fatal(err)
	}
	maps.Copy(sections, given)
	text, err := json.Marshal(sections)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}
