package tokens

import (
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"
	"unicode/utf8"

	"github.com/pkoukk/tiktoken-go"
	loader "github.com/pkoukk/tiktoken-go-loader"

	"github.com/kernelframe/kernelframe/internal/testing/randomstate"
)

// tested is one of our counters, beside tiktoken as it is usually set up.
type tested struct {
	Counter
	reference *tiktoken.Tiktoken
}

var counters = sync.OnceValue(func() map[string]*tested {
	tiktoken.SetBpeLoader(loader.NewOfflineLoader())
	all := map[string]*tested{}
	for name, load := range map[string]func() (*Vocabulary, error){"cl100k_base": CL100K, "o200k_base": O200K} {
		vocabulary, err := load()
		reference, referenceErr := tiktoken.GetEncoding(name)
		if err := errors.Join(err, referenceErr); err != nil {
			panic(err)
		}
		all[name] = &tested{Counter{Vocabulary: vocabulary, MostBuckets: 8}, reference}
	}
	return all
})

func checkExact(t *testing.T, all map[string]*tested, text string) {
	t.Helper()
	for name, counter := range all {
		want := len(counter.reference.EncodeOrdinary(text))
		// The second count comes from what the first remembered.
		for range 2 {
			if got, approximate := counter.Count(t.Context(), []byte(text)); got != want || approximate {
				t.Fatalf("%s: Count(%q) = %d (approximate: %v), want %d", name, text, got, approximate, want)
			}
		}
	}
}

func TestLinesCountedInOneVocabularyAreNotUsedInAnother(t *testing.T) {
	text, counter := []byte("Привет, как дела сегодня?\n"), &tested{}
	for _, loaded := range counters() {
		counter.Vocabulary = loaded.Vocabulary
		if got, _ := counter.Count(t.Context(), text); got != len(loaded.reference.EncodeOrdinary(string(text))) {
			t.Errorf("got %d", got)
		}
	}
}

func TestACountThatWasCutShortIsNotRemembered(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	const text = "недосчитанная строка\n"
	for _, counter := range counters() {
		counter.Count(ctx, []byte(text))
	}
	checkExact(t, counters(), text)
}

func TestCountsEqualTiktokenOnRandomWordsAndSigns(t *testing.T) {
	random := randomstate.New(1)
	for range 8000 {
		var text []byte
		for _, set := range []string{" ._-=\"[", "ABEQRST", "aeinqrstz", "):,]/\\", "\n"} {
			for range random.IntN(2) * random.IntN(len(set)+1) {
				text = append(text, set[random.IntN(len(set))])
			}
		}
		checkExact(t, counters(), string(text))
	}
}

// Text that is found in the memo is counted faster, so finding another's would show what they sent.
func TestOneCounterFindsNothingThatAnotherCounted(t *testing.T) {
	loaded := counters()["cl100k_base"].Vocabulary
	shared, secret := &Vocabulary{ranks: loaded.ranks, tokenizer: loaded.tokenizer, memo: make(memo, 1)}, []byte("пароль")
	counter := Counter{Vocabulary: shared}
	counter.Count(t.Context(), secret)
	shared.tokenizer = nil // from here on, counting anew panics
	counter.Count(t.Context(), secret)
	defer func() {
		if recover() == nil {
			t.Error("the second counter did not count the text anew")
		}
	}()
	(&Counter{Vocabulary: shared}).Count(t.Context(), secret)
}

var fragments = append([]string{
	" ", " ", "  ", "\n", "\n", "\r", "\t", "\u00a0", "\u3000", "/", ".", "=", "!", "'", "'s", "'LL", "'ſ", "it", "The", "URL", "camelCase",
	"1", "23", "4567", "٣", "²", "Ⅷ", "３", "ǅ", "ʰ", "ि", "。", "，", "日本語の文章", "Привет", "שלום", "สวัสดี", "한국어", "👩‍👩‍👧",
}, randomstate.Awkward...)

func TestCountsEqualTiktokenOnRandomText(t *testing.T) {
	all, random := counters(), randomstate.New(1)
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
	for _, path := range []string{"../../examples/traces/pat.jsonl", "../../docs/format.md"} {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		checkExact(t, counters(), string(text))
	}
}

func TestEveryRunOfUpToThreeDigitsIsOneToken(t *testing.T) {
	all := counters()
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
	all := counters()
	checkExact(t, all, string(randomWord(maxWord)))
	checkExact(t, all, strings.Repeat("日本語の文章。", 200))
	word := randomWord(4 * maxWord)
	for name, counter := range all {
		exact := len(counter.reference.EncodeOrdinary(string(word)))
		for range 2 {
			if got, approximate := counter.Count(t.Context(), word); !approximate || got < exact*98/100 || got > exact*102/100 {
				t.Errorf("%s: got %d (approximate: %v), want an approximate count near %d", name, got, approximate, exact)
			}
		}
	}
}

func FuzzCount(f *testing.F) {
	all := counters()
	f.Add("a  5\n /x it's\n\n٣4")
	f.Fuzz(func(t *testing.T, text string) {
		if utf8.ValidString(text) && len(text) <= maxWord {
			checkExact(t, all, text)
		}
	})
}

func BenchmarkOneMegabyteWord(b *testing.B) {
	word := randomWord(1 << 20)
	for name, loaded := range counters() {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				(&Counter{Vocabulary: loaded.Vocabulary}).Count(b.Context(), word)
			}
		})
	}
}

func TestEveryTokenHasTiktokensRank(t *testing.T) {
	for name, counter := range counters() {
		ranks, err := loader.NewOfflineLoader().LoadTiktokenBpe(name + ".tiktoken")
		if err != nil || len(ranks) != len(counter.ranks) {
			t.Fatalf("%s: %d tokens, want %d (%v)", name, len(counter.ranks), len(ranks), err)
		}
		for token, rank := range ranks {
			if got := counter.rank([]byte(token)); int(got) != rank {
				t.Fatalf("%s: %q has rank %d, want %d", name, token, got, rank)
			}
		}
	}
}

type failingLoader struct{}

func (failingLoader) LoadTiktokenBpe(string) (map[string]int, error) {
	return nil, errors.New("this loader would download")
}

func TestLoadingDownloadsNothingAndBuildsNoTablesForDecoding(t *testing.T) {
	tiktoken.SetBpeLoader(failingLoader{})
	defer tiktoken.SetBpeLoader(loader.NewOfflineLoader())
	allocations := testing.AllocsPerRun(1, func() {
		v, err := readVocabulary("cl100k_base.tiktoken", `.+`)
		if err != nil || len(v.tokenizer.EncodeOrdinary(" the")) != 1 {
			t.Fatalf("tiktoken does not see the ranks (%v)", err)
		}
	})
	if allocations > 5000 {
		t.Errorf("%v allocations: the tokens are being copied one by one", allocations)
	}
}
