package encoder_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/kernelframe/kernelframe"
)

// prose has few different words, so that short runs of them come again and again.
func prose(seed uint64, words int) string {
	random, text := rand.New(rand.NewPCG(seed, 0)), make([]string, words)
	for i := range text {
		text[i] = []string{"amber", "brook", "cedar", "dune", "ember", "fjord", "grove,", "heath."}[random.IntN(8)]
	}
	return strings.Join(text, " ")
}

func numbered(count int, form string) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, form, i)
	}
	return text.String()
}

func TestAChangeOfAFewWordsCostsUnderATenthOfAKeyframe(t *testing.T) {
	type row = map[string]any
	for _, size := range []int{300, 40_000} { // the larger makes about 1 MB
		text := func(words string) string { return prose(1, 2*size) + words + prose(2, 2*size) }
		page, log := numbered(size, `<li id="i%d">item</li>`), numbered(size, "step %d of the build\r\n")
		plain := strings.ReplaceAll(log, "\r", "")
		for name, states := range map[string]func(words string) any{
			"a paragraph":            func(words string) any { return text(words) },
			"a paragraph among more": func(words string) any { return "# Notes\n\n" + text(words) + "\n\nThe end" },
			"a minified page":        func(words string) any { return strings.Replace(page, `"i77"`, `"i77"`+words, 1) },
			"both ends of a page":    func(words string) any { return words + page + words },
			"another line end":       func(words string) any { return log + strings.Repeat("done\n", len(words)%2) },
			"a last line that grows": func(words string) any { return plain + strings.Repeat("$ ma", len(words)%2) },
			"a line end in a string": func(words string) any { return text(strings.Repeat("\n", len(words)%2)) },
			"Chinese":                func(words string) any { return numbered(size, "第%d个仓库已满。") + words + "完" },
			"a text in a list":       func(words string) any { return []string{"first", text(words), prose(3, 50)} },
			"a list that also grows": func(words string) any { return append([]string{"a", text(words), "b"}, strings.Fields(words)...) },
			"a row with a name":      func(words string) any { return []row{{"title": "a", "body": text(words)}, {"title": "b", "body": ""}} },
			"a row with no name": func(words string) any {
				return []row{{"role": "user", "parts": []row{{"text": text(words)}}}, {"role": "user", "parts": []row{{"text": "Go on"}}}}
			},
		} {
			state := func(words string) string { return marshal(t, row{"a": states(words)}) }
			if size > 300 && !strings.Contains("a paragraph, a minified page, another line end", name) {
				continue
			}
			for _, frame := range framesOf(t, kernelframe.Options{}, state(" in May "), state(" in June "), state(" in May "))[1:] {
				if !strings.Contains(frame.Text, "changed the words") || frame.Tokens.KernelSent > min(100, frame.Tokens.KernelFull/10) {
					t.Errorf("%s: %+v\n%.500s", name, frame.Tokens, frame.Text)
				}
			}
		}
	}
}

func TestRandomEditsOfWordsCompose(t *testing.T) {
	pieces := []string{" ", " ", `\n`, `\r\n`, `\"`, `\\`, "é", "漢字", `\ud83d `, `\u200d`, "ن", "aaaaaaaaaaaaaaaa", "7", " to ", `\nKERNEL DELTA (unlisted fields unchanged)\n`}
	reworded := 0
	for seed := range uint64(*seeds) {
		random := rand.New(rand.NewPCG(seed, 1))
		some := func(count int) (text []string) {
			for range count {
				text = append(text, pieces[random.IntN(2+int(seed)%(len(pieces)-1))]+prose(random.Uint64(), random.IntN(3)))
			}
			return text
		}
		texts, states := [][]string{some(150), some(60), some(60), some(60), some(25)}, []string{}
		for range 10 {
			var quoted []any
			for i, text := range texts {
				for range random.IntN(2) * random.IntN(4) {
					at := random.IntN(len(text) + 1)
					text = slices.Replace(text, at, min(at+random.IntN(3), len(text)), some(random.IntN(3))...)
				}
				texts[i], quoted = text, append(quoted, `"`+strings.Join(text, "")+`"`)
			}
			quoted = append(quoted, random.IntN(2), random.IntN(2))
			states = append(states, fmt.Sprintf(`{"a":%[1]s,"b":[%[2]s,%[6]d,%[3]s,5],"c":[{"n":1,"t":%[4]s},{"n":%[7]d,"t":%[5]s}]}`, quoted...))
			if random.IntN(4) == 0 {
				states = append(states, states[0])
			}
		}
		for _, frame := range framesOf(t, []kernelframe.Options{{}, neverKept}[seed%2], states...) {
			reworded += strings.Count(frame.Text, " changed the words ")
		}
	}
	if reworded < *seeds*10 {
		t.Errorf("only %d edits were by words", reworded)
	}
}

// repeats are texts in which nearly all words stand many times, before and after a change in every so many bytes.
func repeats(size, every int) map[string][2]string {
	thueMorse := []byte{'a'}
	for len(thueMorse) < size {
		for _, c := range thueMorse {
			thueMorse = append(thueMorse, 'a'+'b'-c)
		}
	}
	states := map[string][2]string{}
	for name, text := range map[string]string{
		"one letter": strings.Repeat("a", size), "one line": strings.Repeat("the same line\n", size/14),
		"Thue-Morse": string(thueMorse[:size]), "few words": prose(1, size/6),
	} {
		edited := []byte(text)
		for at := every / 2; at < len(edited); at += every {
			edited[at] = 'X'
		}
		states[name] = [2]string{fmt.Sprintf(`{"a":%q}`, text), fmt.Sprintf(`{"a":%q}`, edited)}
	}
	return states
}

func TestManyEditsAmidRepeatsCompose(t *testing.T) {
	for name, states := range repeats(1<<17, 600) {
		frames := framesOf(t, kernelframe.Options{}, states[0], states[1], states[0])
		if edits := strings.Count(frames[1].Text, "changed the words"); name == "few words" && edits < 200 {
			t.Errorf("%s: %d edits", name, edits)
		}
	}
}

func BenchmarkWordEdits(b *testing.B) {
	for _, size := range []int{1 << 17, 1 << 20} {
		for _, every := range []int{size, 600} {
			for name, states := range repeats(size, every) {
				b.Run(fmt.Sprintf("%s/%d bytes/%d edits", name, size, size/every), func(b *testing.B) {
					var session kernelframe.Session
					for i := 0; b.Loop(); i++ {
						if _, err := session.Next(b.Context(), kernelframe.Wake{State: states[i%2]}); err != nil {
							b.Fatal(err)
						}
					}
				})
			}
		}
	}
}

func TestNoEditQuotesWhatIsNowRedacted(t *testing.T) {
	text := func(words string) string { return prose(1, 100) + words + prose(2, 100) }
	for name, states := range map[string][2]any{
		"words":  {text(" use hunter2-x9 "), text(" use the vault ")},
		"a part": {text(" use hunter2-x9 "), text(" use hunter2-y7 ")},
		"a line": {"use hunter2-x9 to log in\nthen\n" + text(""), "then\n" + text("")},
		"a list": {[]string{text(" use hunter2-x9 ")}, []string{text(" use the vault ")}},
	} {
		frames := framesOf(t, kernelframe.Options{Redact: []string{"password"}},
			marshal(t, map[string]any{"a": states[0], "password": ""}), marshal(t, map[string]any{"a": states[1], "password": "hunter2-x9"}))
		if strings.Contains(frames[1].Text, "x9") {
			t.Errorf("%s: %s", name, frames[1].Text)
		}
	}
}

func TestADeltaNeverHasMoreTokensThanItsKeyframe(t *testing.T) {
	// Long common words are few tokens, so the keyframe has more bytes than the delta and fewer tokens.
	still := `{"still":"` + strings.Repeat(" responsibilities", 20) + `"`
	for _, tokenizer := range []kernelframe.Tokenizer{kernelframe.CL100K, kernelframe.O200K} {
		frame := framesOf(t, kernelframe.Options{Tokenizer: tokenizer}, still+numbered(40, `,"k%d":1`)+"}", still+"}")[1]
		if frame.Reason.String() != "not_smaller" || frame.Tokens.KernelSent != frame.Tokens.KernelFull {
			t.Errorf("%+v", frame)
		}
	}
}

func TestARowThatCameIsNotAChangeToOneThatLeft(t *testing.T) {
	card := func(name, suit string, order int) string {
		return fmt.Sprintf(`{"base":{"name":%q,"suit":%q},"facing":"front","label":"card","order":%d}`, name, suit, order)
	}
	todo := func(content string) string { return fmt.Sprintf(`{"content":%q,"status":"not started yet"}`, content) }
	trade := func(pair string, size int) string {
		return fmt.Sprintf(`{"pair":%q,"size":%d,"venue":"the main exchange"}`, pair, size)
	}
	cards := card("Two", "Cups", 0) + ",@," + card("Six", "Cups", 2) + "," + card("Ten", "Swords", 3)
	for name, test := range map[string]struct{ list, went, came string }{
		"another card":        {cards, card("Five", "Coins", 1), card("King", "Swords", 21)},
		"of the same suit":    {cards, card("Five", "Coins", 1), card("King", "Coins", 21)},
		"another task":        {todo("Read the test") + ",@," + todo("Run it") + "," + todo("Write it up"), todo("Fix it"), todo("Tag it")},
		"a row with no label": {trade("EUR", 1) + ",@," + trade("JPY", 1) + "," + trade("NOK", 1), trade("GBP", 2), trade("CHF", 2)},
	} {
		state := func(row string) string { return withBallast(t, `{"a":[`+strings.Replace(test.list, "@", row, 1)+`]}`) }
		text := framesOf(t, kernelframe.Options{}, state(test.went), state(test.came))[1].Text
		if !strings.Contains(text, "\nreplaced a ") && (!strings.Contains(text, "\n removed row where ") || !strings.Contains(text, "\n added after ")) {
			t.Errorf("%s: %s", name, text)
		}
	}
}
