package mockprovider_test

import (
	"slices"
	"testing"
)

// split returns how a request's input was billed: uncached, read and written.
func (c caller) split(request call) []int {
	c.t.Helper()
	bill := c.send(request).Bill
	return []int{bill.Uncached, bill.Read, bill.Written}
}

var long = says("user", words(2000))

func TestAnthropicCachesOnlyAtMarkers(t *testing.T) {
	c, first := newCaller(t), turn("user", marked(words(2000), "5m"))
	equal(t, c.split(claude(notBinding, long)), []int{2000, 0, 0})
	equal(t, c.split(claude(notBinding, first, hi)), []int{1, 0, 2000})
	equal(t, c.split(claude(notBinding, long, ok, hi)), []int{2002, 0, 0})
	equal(t, c.split(claude(binding, first)), []int{0, 0, 2000})

	got := c.send(claude(notBinding, long, ok, turn("user", marked(words(99), "5m"), text("hi"))))
	equal(t, got.Bill.Cost, 1+0.1*2000+1.25*100)
	equal(t, []any{got.at("usage", "input_tokens"), got.at("usage", "cache_read_input_tokens"), got.at("usage", "cache_creation_input_tokens")}, []int{1, 2000, 100})
}

func TestAMarkerLooksBackTwentyBlocks(t *testing.T) {
	for between, read := range map[int]int{18: 2000, 19: 0} {
		c := newCaller(t)
		c.send(claude(notBinding, long).with("cache_control", automatic))
		filler := turn("user", slices.Repeat([]any{text("a")}, between)...)
		equal(t, c.send(claude(notBinding, long, filler, turn("user", marked("a", "5m")))).Bill.Read, read)
	}
}

func TestShortPrefixesAreNotCached(t *testing.T) {
	for model, least := range map[string]int{binding: 512, notBinding: 1024, "claude-opus-4-7": 2048, "claude-haiku-4-5-20251001": 4096} {
		c := newCaller(t)
		equal(t, c.split(claude(model, turn("user", marked(words(least-1), "5m")))), []int{least - 1, 0, 0})
		equal(t, c.split(claude(model, turn("user", marked(words(least), "5m")))), []int{0, 0, least})
	}
}

func TestTheNewestModelsReadMoreCheaply(t *testing.T) {
	for cost, request := range map[float64]call{
		50:  claude("claude-fable-5-1", long).with("cache_control", automatic),
		100: claude(binding, long).with("cache_control", automatic),
		200: claude("claude-haiku-5-5", long).with("cache_control", automatic),
		150: chat("gpt-6.1-sol", long, says("user", words(1000))),
	} {
		c := newCaller(t)
		c.send(request)
		equal(t, c.send(request).Bill.Cost, cost)
	}
}

func TestAnHourCostsDouble(t *testing.T) {
	got := newCaller(t).send(claude(notBinding, turn("user", marked(words(2000), "1h"), marked(words(100), "5m"))))
	equal(t, got.Bill.Cost, 2*2000+1.25*100)
	equal(t, got.at("usage", "cache_creation", "ephemeral_1h_input_tokens"), 2000)
}

func TestAutomaticCachingMissesAfterAMessageThatVanishes(t *testing.T) {
	for _, request := range []func(...any) call{
		func(messages ...any) call { return claude(notBinding, messages...).with("cache_control", automatic) },
		func(messages ...any) call { return chat("gpt-5.6", messages...) },
		func(messages ...any) call { return responses("gpt-5.6", messages...) },
	} {
		c := newCaller(t)
		equal(t, c.split(request(long, hi)), []int{0, 0, 2001})
		equal(t, c.split(request(long, ok, hi)), []int{0, 0, 2002})
		equal(t, c.split(request(long, ok, hi, ok, hi)), []int{0, 2002, 2})
	}
}

func TestAClearedMessageCostsNothingAndKeepsTheCache(t *testing.T) {
	c, state := newCaller(t), clearing(words(50))
	equal(t, c.split(claude(binding, long, state).with("cache_control", automatic).withBetas()), []int{50, 0, 2000})
	equal(t, c.split(claude(binding, long, state, ok, hi, state).with("cache_control", automatic).withBetas()), []int{50, 2000, 2})
}

func TestExplicitBreakpointsMustBeRepeated(t *testing.T) {
	c := newCaller(t)
	explicit := func(messages ...any) call {
		return chat("gpt-5.6", messages...).with("prompt_cache_options", object{"mode": "explicit"})
	}
	first := turn("user", breakpoint(words(2000)))
	equal(t, c.split(explicit(long)), []int{2000, 0, 0})
	equal(t, c.split(explicit(first, hi)), []int{1, 0, 2000})
	equal(t, c.split(explicit(long, ok, turn("user", breakpoint("a")), hi)), []int{1, 0, 2002})
	got := c.send(explicit(first, ok, turn("user", breakpoint("b")), hi))
	equal(t, got.at("usage", "prompt_tokens_details"), object{"cached_tokens": 2000, "cache_write_tokens": 2})
	equal(t, got.Bill.Cost, 1+0.1*2000+1.25*2)
}

func TestOpenAIWritesFourBreakpointsAndMatchesEighty(t *testing.T) {
	first := turn("user", breakpoint(words(2000)))
	after := func(more int) call {
		messages := append([]any{first}, slices.Repeat([]any{turn("user", breakpoint("a"))}, more)...)
		return chat("gpt-5.6", messages...).with("prompt_cache_options", object{"mode": "explicit"})
	}
	for _, test := range []struct{ before, now, read int }{{3, 0, 2000}, {4, 0, 0}, {0, 79, 2000}, {0, 80, 0}} {
		c := newCaller(t)
		c.send(after(test.before))
		equal(t, c.send(after(test.now)).Bill.Read, test.read)
	}
}

func TestLongestPrefix(t *testing.T) {
	c := newCaller(t)
	for model, cost := range map[string]float64{"gpt-5.2": 202, "gpt-4o": 1002, "gemma-4-31b": 202} {
		equal(t, c.split(chat(model, long, hi)), []int{2001, 0, 0})
		equal(t, c.send(chat(model, long, ok, hi)).Bill.Cost, cost)
	}
	c.send(responses("gpt-5.2", long, hi))
	equal(t, c.send(responses("gpt-5.2", long, ok, hi)).at("usage", "input_tokens_details", "cached_tokens"), 2000)
	for size, read := range map[int]any{4095: nil, 4096: 4096} {
		c.send(gemini(parts("user", plain(words(size)), plain("a"))))
		equal(t, c.send(gemini(parts("user", plain(words(size)), plain("b")))).at("usageMetadata", "cachedContentTokenCount"), read)
	}
}

func TestBedrockCachesAtCachePoints(t *testing.T) {
	c := newCaller(t)
	request := bedrock("anthropic.claude-sonnet-4-6", turn("user", plain(words(2000)), cachePoint, plain("a")))
	written := c.send(request).at("usage", "cacheWriteInputTokens")
	equal(t, c.Log()[0].Bill.Written, written)
	got := c.send(request)
	equal(t, got.at("usage", "cacheReadInputTokens"), written)
	equal(t, []int{got.Bill.Uncached, got.Bill.Written}, []int{1, 0})
}
