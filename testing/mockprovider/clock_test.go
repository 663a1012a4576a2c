package mockprovider_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/kernelframe/kernelframe/testing/mockprovider"
)

func TestACacheLastsItsTimeFromTheLastRead(t *testing.T) {
	for i, test := range []struct {
		lasts   time.Duration
		request call
	}{
		{5 * time.Minute, claude(notBinding, turn("user", marked(words(2000), "5m")))},
		{time.Hour, claude(notBinding, turn("user", marked(words(2000), "1h")))},
		{time.Hour, bedrock("us.anthropic.claude-sonnet-4-6", turn("user", plain(words(2000)), hourPoint))},
		{time.Hour, chat(routed, turn("user", marked(words(2000), "1h")))},
		{5 * time.Minute, chat("qwen/qwen3.6-plus", turn("user", marked(words(2000), "1h")))},
		{30 * time.Minute, chat("gpt-5.6", long)},
		{12 * time.Hour, responses("gpt-5.6", long).with("prompt_cache_options", object{"ttl": "12h"})},
		{24 * time.Hour, responses("gpt-5.5", long)},
		{5 * time.Minute, responses("gpt-5.4", long).with("prompt_cache_retention", "in_memory")},
		{5 * time.Minute, gemini(parts("user", plain(words(5000))))},
		{6 * time.Hour, chat("deepseek-v4-flash", long)},
	} {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			c := newCaller(t)
			readsAfter := func(d time.Duration) bool {
				c.Advance(d)
				return c.send(test.request).Bill.Read > 0
			}
			almost := test.lasts - time.Second
			equal(t, []bool{readsAfter(0), readsAfter(almost), readsAfter(almost), readsAfter(test.lasts)}, []bool{false, true, true, false})
		})
	}
}

func TestAReadRenewsWhatItLooksBackTo(t *testing.T) {
	c := newCaller(t)
	c.send(claude(notBinding, long).with("cache_control", automatic))
	for _, next := range []string{"a", "b"} {
		c.Advance(4 * time.Minute)
		equal(t, c.send(claude(notBinding, long, says("user", next)).with("cache_control", automatic)).Bill.Read, 2000)
	}
}

func TestAnHourIsNotHadForTheCostOfARead(t *testing.T) {
	c, hourly := newCaller(t), claude(notBinding, turn("user", marked(words(2000), "1h")))
	c.send(claude(notBinding, turn("user", marked(words(2000), "5m"))))
	equal(t, c.split(hourly), []int{0, 2000, 0})
	c.Advance(10 * time.Minute)
	equal(t, c.split(hourly), []int{0, 0, 2000})
}

func TestTwelveHoursCostMore(t *testing.T) {
	got := newCaller(t).send(responses("gpt-5.6", long).with("prompt_cache_options", object{"ttl": "12h"}))
	equal(t, got.Bill.Cost, 2.5*2000)
	equal(t, got.at("usage", "input_tokens_details", "cache_write_tokens_details"), object{"ttl_12h_tokens": 2000, "ttl_30m_tokens": 0})
}

func TestASharedSystemPromptOutlastsTheHistory(t *testing.T) {
	history := turn("user", marked(words(100), "5m"))
	for i, test := range []struct {
		request call
		read    int
	}{
		{claude(notBinding, history).with("system", []any{marked(words(2000), "5m")}), 2000},
		{claude(notBinding, history).with("system", words(2000)), 0},
		{chat("gpt-5.6", turn("system", breakpoint(words(2000))), hi), 2000},
		{chat("gpt-5.5", says("system", words(2000)), hi), 2000},
	} {
		for shared, read := range map[bool]int{true: test.read, false: 0} {
			c := newCaller(t)
			c.Configure(mockprovider.Settings{SharedSystem: shared})
			c.send(test.request)
			c.Advance(48 * time.Hour)
			equal(t, []int{i, c.send(test.request).Bill.Read}, []int{i, read})
		}
	}
}

func TestSettingsOverHTTP(t *testing.T) {
	c, request := newCaller(t), chat("prod-agent", long)
	status := func(path string, body object) int {
		response, _ := c.post("/mock/"+path, "", body)
		return response.StatusCode
	}
	equal(t, status("script", object{"aliases": object{"prod-agent": "gpt-5.6"}}), 200)
	equal(t, status("script", object{"lean_log": true}), 200)
	equal(t, status("script", object{"host": "elsewhere", "aliases": object{"prod-agent": "gpt-4o"}}), 400)
	equal(t, status("script", object{"replys": []object{}}), 400)
	equal(t, c.split(request), []int{0, 0, 2000})
}
