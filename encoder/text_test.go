package encoder_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/kernelframe/kernelframe/encoder"
	"github.com/kernelframe/kernelframe/internal/notation"
	"github.com/kernelframe/kernelframe/internal/testing/randomstate"
)

func TestAwkwardTextComposesExactlyAndStaysQuoted(t *testing.T) {
	body := strings.Repeat("a line that stands still\n", 5)
	texts := []string{
		body, strings.TrimSpace(body), strings.ReplaceAll(body, "\n", "\r\n"), body + "mixed\r\n", body + "\n\n\n", "\n\n" + body, "\n\n",
		body + "```\n\n```\n\n```\n", body + notation.DeltaLead + "limit=5000\n", "\n" + notation.KeyframeLead + body,
		body + "x\u2028" + notation.DeltaLead, body + "x\r" + notation.DeltaLead, body + "\nPANE x\n  limit 5000\n", body + strings.Repeat("long ", 200_000) + "\nend",
	}
	for _, before := range texts {
		c := newTalk(encoder.Wake{Encoding: encoder.Compact})
		for _, after := range texts[:len(texts)-len(before)/1_000_000*11] {
			for _, text := range []string{before, after} {
				frame := c.next(t, marshal(t, map[string]string{"ballast": strings.Repeat("b", 500), "text": text}))
				for _, line := range strings.FieldsFunc(frame.Text, notation.IsLineBreak)[1:] {
					if !strings.HasPrefix(line, ">") && !strings.HasPrefix(line, " ") && !strings.Contains(line, "text") && !strings.HasPrefix(line, "ballast=") {
						t.Fatalf("a line of the text is not quoted: %.200q", line)
					}
				}
			}
		}
	}
}

func TestRandomEditsOfATextCompose(t *testing.T) {
	for seed := range uint64(*seeds) {
		random, c := randomstate.New(seed), newTalk(encoder.Wake{Encoding: encoder.Compact})
		state := map[string]any{"ballast": strings.Repeat("b", 2000), "text": random.Document() + "\n" + random.Document()}
		for range 20 {
			c.next(t, marshal(t, state))
			random.Edit(state, false)
		}
	}
}

// Each state's last frame must have the wanted text, and no more than so many bytes.
func TestAnEditCostsAboutWhatChanged(t *testing.T) {
	list := func(size int, member func(i int) string) string {
		members := make([]string, size)
		for i := range members {
			members[i] = member(i)
		}
		return `{"a":[` + strings.Join(slices.DeleteFunc(members, func(m string) bool { return m == "" }), ",") + `]}`
	}
	when := func(holds bool, yes, no string) string { return map[bool]string{true: yes, false: no}[holds] }
	ids := func(form string, out int) string {
		return list(3050, func(i int) string { return when(i%61 == out, "", fmt.Sprintf(form, 100_000+7*i)) })
	}
	lamps := func(size int) string {
		return list(size, func(i int) string { return fmt.Sprintf(`{"name":"Lamp %d","area":"Room %d"}`, i%30, i) })
	}
	page := func(alerts int) string {
		return list(40+alerts, func(i int) string {
			return fmt.Sprintf(`{"ref":"e%d","name":%q}`, i, when(i < alerts, fmt.Sprint("Saved ", i), when((i-alerts)%2 == 0, "Add to cart", fmt.Sprint("Read article ", i-alerts))))
		})
	}
	board := func(moved int) string {
		return list(64, func(i int) string {
			return fmt.Sprintf(`{"x":%d,"y":%d,"piece":%q}`, i/8, i%8, when(i == moved, "king", ""))
		})
	}
	source := func(out int) string {
		return list(200, func(i int) string {
			return when(i == out, "", when(i%4 == 3, `""`, fmt.Sprintf(`"total += step(%d)"`, i)))
		})
	}
	deep := func(leaf string) string {
		return strings.Repeat(`{"role":"generic","note":"some words to keep","children":[`, 200) + `{"role":"link","text":"` + leaf + `"}` + strings.Repeat(`]}`, 200)
	}
	for name, test := range map[string]struct {
		before, after, want string
		most                int
	}{
		"sorted numbers":   {ids("%d", 7), ids("%d", 30), "added in sorted order:", 850},
		"sorted strings":   {ids(`"u%x"`, 7), ids(`"u%x"`, 30), "added", 1900},
		"sorted rows":      {ids(`{"id":%d}`, 7), ids(`{"id":%d}`, 30), "added in sorted order:", 950},
		"a duplicate name": {lamps(30), lamps(31), `- area="Room 30" name="Lamp 0"`, 130},
		"named again":      {lamps(31), lamps(30), "(now 30 rows by name)", 120},
		"renumbered":       {page(0), page(1), "[where ref (old): ref (new)]", 500},
		"renumbered by 2":  {page(0), page(2), "[where ref (old): ref (new)]", 550},
		"numbered keys":    {`{"a":{"9":1,"12":"stays as it is"},"b":"also stays"}`, `{"a":{"12":"stays as it is"},"b":"also stays"}`, "removed: 9\n", 60},
		"a compound key":   {board(9), board(19), "where x=2 y=3: piece=king", 120},
		"a file's lines":   {source(-1), source(101), "removed after", 130},
		"a deep page":      {deep("old"), deep("new"), "text=new", 100_000},
	} {
		c := newTalk(encoder.Wake{Encoding: encoder.Compact})
		c.next(t, test.before)
		if frame := c.next(t, test.after); frame.Reason != encoder.NoReason || !strings.Contains(frame.Text, test.want) || len(frame.Text) > test.most {
			t.Errorf("%s: %d bytes:\n%.1500s", name, len(frame.Text), frame.Text)
		}
	}
}
