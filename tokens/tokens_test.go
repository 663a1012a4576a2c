package tokens

import (
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/kernelframe/kernelframe/internal/randomstate"
)

func counters(t testing.TB) map[string]*Counter {
	all := map[string]*Counter{}
	for name, load := range map[string]func() (*Counter, error){"cl100k": CL100K, "o200k": O200K} {
		counter, err := load()
		if err != nil {
			t.Fatal(err)
		}
		all[name] = counter
	}
	return all
}

func checkExact(t *testing.T, all map[string]*Counter, text string) {
	t.Helper()
	for name, counter := range all {
		want := len(counter.encoding.EncodeOrdinary(text))
		for range 2 { // the second count comes from the memo
			if got, approximate := counter.Count([]byte(text)); got != want || approximate {
				t.Fatalf("%s: Count(%q) = %d (approximate: %v), want %d", name, text, got, approximate, want)
			}
		}
	}
}

var fragments = append([]string{
	" ", " ", "  ", "\n", "\n", "\r", "\t", "\u00a0", "\u3000", "/", ".", "=", "!", "'", "'s", "'LL", "'ſ", "it", "The", "URL", "camelCase",
	"1", "23", "4567", "٣", "²", "Ⅷ", "３", "ǅ", "ʰ", "ि", "。", "，", "日本語の文章", "Привет", "שלום", "สวัสดี", "한국어", "👩‍👩‍👧",
}, randomstate.Awkward...)

func TestCountsEqualTiktokenOnRandomText(t *testing.T) {
	all, random := counters(t), randomstate.New(1)
	for range 6000 {
		var text strings.Builder
		for range 1 + random.IntN(12) {
			switch random.IntN(12) {
			case 0:
				text.WriteRune(random.Int32N(0x3000))
			case 1, 2, 3, 4:
				text.WriteString(randomstate.Pick(random, fragments[:23]))
			default:
				text.WriteString(randomstate.Pick(random, fragments))
			}
		}
		checkExact(t, all, text.String())
	}
}

func TestCountsEqualTiktokenOnRealText(t *testing.T) {
	for _, path := range []string{"../examples/traces/pat.jsonl", "../docs/format.md"} {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		checkExact(t, counters(t), string(text))
	}
}

func TestEveryRunOfUpToThreeDigitsIsOneToken(t *testing.T) {
	all := counters(t)
	for n := 1000; n < 2000; n++ {
		for digits := 1; digits <= 3; digits++ {
			checkExact(t, all, strconv.Itoa(n)[4-digits:])
		}
	}
}

func randomWord(size int) []byte {
	random, word := rand.New(rand.NewPCG(1, 2)), make([]byte, size)
	for i := range word {
		word[i] = 'a' + byte(random.IntN(26))
	}
	return word
}

func TestOnlyAWordOverOneKiBIsApproximate(t *testing.T) {
	all := counters(t)
	checkExact(t, all, string(randomWord(maxWord)))
	checkExact(t, all, strings.Repeat("日本語の文章。", 200))
	word := randomWord(4 * maxWord)
	for name, counter := range all {
		exact := len(counter.encoding.EncodeOrdinary(string(word)))
		for range 2 {
			if got, approximate := counter.Count(word); !approximate || got < exact*98/100 || got > exact*102/100 {
				t.Errorf("%s: got %d (approximate: %v), want an approximate count near %d", name, got, approximate, exact)
			}
		}
	}
}

func FuzzCount(f *testing.F) {
	all := counters(f)
	f.Add("a  5\n /x it's\n\n٣4")
	f.Fuzz(func(t *testing.T, text string) {
		if utf8.ValidString(text) && len(text) <= maxWord {
			checkExact(t, all, text)
		}
	})
}

func BenchmarkOneMegabyteWord(b *testing.B) {
	word := randomWord(1 << 20)
	for name, loaded := range counters(b) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				(&Counter{encoding: loaded.encoding}).Count(word)
			}
		})
	}
}
