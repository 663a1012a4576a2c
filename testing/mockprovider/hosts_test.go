package mockprovider_test

import (
	"testing"

	"github.com/kernelframe/kernelframe/testing/mockprovider"
)

const (
	routed  = "anthropic/claude-sonnet-4.6" // as OpenRouter names it
	profile = "arn:aws:bedrock:us-east-1:1:application-inference-profile%2Fabc"
)

func TestGatewaysCacheClaudeAndQwenOnlyAtMarkers(t *testing.T) {
	for _, model := range []string{routed, notBinding, "qwen/qwen3-max"} {
		for _, role := range []string{"system", "user", "assistant"} {
			c, plain := newCaller(t), chat(model, says(role, words(2000)), hi)
			request := chat(model, turn(role, marked(words(2000), "5m")), hi)
			c.send(plain)
			equal(t, c.split(plain), []int{2001, 0, 0})
			equal(t, c.send(request).at("usage", "prompt_tokens_details", "cache_write_tokens"), 2000)
			got := c.send(request)
			equal(t, []any{got.at("usage", "prompt_tokens"), got.at("usage", "prompt_tokens_details", "cached_tokens"), got.Bill.Cost}, []int{2001, 2000, 201})
		}
	}
}

func TestEachGatewayHasItsPlaceForAToolMessagesMarker(t *testing.T) {
	for _, request := range []call{chat(routed, long, chatCall, resultMarkedOnPart), chat(notBinding, long, chatCall, resultMarkedWhole)} {
		got := newCaller(t).send(request).Bill
		equal(t, got.Written, got.Input)
	}
}

func TestWritesAreReportedByLifetime(t *testing.T) {
	c := newCaller(t)
	got := c.send(chat(notBinding, turn("user", marked(words(2000), "1h"), marked(words(100), "5m"))))
	equal(t, got.at("usage", "cache_creation_input_tokens"), 2100)
	equal(t, got.at("usage", "prompt_tokens_details", "cache_creation_token_details"), object{"ephemeral_1h_input_tokens": 2000, "ephemeral_5m_input_tokens": 100})
	got = c.send(bedrock("anthropic.claude-sonnet-4-6", turn("user", plain(words(2000)), hourPoint, plain(words(100)), cachePoint)))
	equal(t, got.at("usage", "cacheDetails"), []object{{"ttl": "1h", "inputTokens": got.Bill.Written - 100}, {"ttl": "5m", "inputTokens": 100}})
}

func TestClaudesThinkingThroughAGateway(t *testing.T) {
	for _, test := range []struct{ model, member, afterChange string }{
		{binding, "thinking_blocks", "thinking_bound"}, {"anthropic/claude-opus-5.5", "reasoning_details", ""},
	} {
		c := newCaller(t)
		said := c.send(chat(test.model, hi)).at("choices", 0, "message").(object)
		c.send(chat(test.model, hi, said, hi))
		equal(t, c.try(chat(test.model, says("user", "changed"), said, hi)).rule(), test.afterChange)
		said[test.member].([]any)[0].(object)["signature"] = "forged"
		equal(t, c.try(chat(test.model, hi, said, hi)).rule(), "invalid_signature")
	}
}

func TestAGatewayHoistsALateSystemMessage(t *testing.T) {
	for model, read := range map[string]int{routed: 0, "anthropic/claude-opus-4.8": 2000} {
		c, first := newCaller(t), turn("user", marked(words(2000), "5m"))
		c.send(chat(model, first))
		equal(t, c.send(chat(model, first, says("system", "state"))).Bill.Read, read)
	}
}

func TestAnAliasHasItsModelsRules(t *testing.T) {
	c := newCaller(t)
	c.Configure(mockprovider.Settings{Aliases: map[string]string{
		"prod-agent": binding, "deployment": "gpt-5.6", "arn:aws:bedrock:us-east-1:1:application-inference-profile/abc": "anthropic." + binding,
	}})
	got := c.send(claude("prod-agent", hi))
	equal(t, []any{got.Model, got.at("model")}, []string{"prod-agent", binding})
	equal(t, c.try(claude("prod-agent", long, says("assistant", got.at("content")), hi)).rule(), "thinking_bound")
	equal(t, c.send(chat("prod-agent", hi)).at("model"), "prod-agent") // as LiteLLM's proxy answers
	got = c.send(responses("deployment", long))
	equal(t, []any{got.at("model"), got.Bill.Written}, []any{"gpt-5.6", 2000})
	c.Script(mockprovider.Reply{})
	hello := turn("user", plain("hi"))
	said := c.send(bedrock(profile, hello)).at("output", "message")
	equal(t, c.try(bedrock(profile, turn("user", plain("changed")), said, hello)).rule(), "thinking_bound")
}

func TestOddSpellingsAndReadPrices(t *testing.T) {
	c := newCaller(t)
	for model, cost := range map[string]float64{
		"databricks-gpt-6-1-sol": 100, "system.ai.gpt-6-2-sol": 100, "opus-5-5": 100, "claude-fable-5.2": 50, "claude-4.5-sonnet": 200,
		"grok-4.7": 500, "glm-5p3": 372, "deepseek-v4-flash": 40, "deepseek-v4-pro": 66, "mistral-large-4": 200,
	} {
		c.Configure(mockprovider.Settings{Host: mockprovider.LiteLLM})
		request := chat(model, turn("user", marked(words(2000), "5m")))
		c.send(request)
		equal(t, []any{model, c.send(request).Bill.Cost}, []any{model, cost})
	}
	request := gemini(parts("user", plain(words(5000))))
	request.path = "/v1beta1/projects/p/locations/l/publishers/google/models/gemini-4-argon:generateContent"
	c.send(request)
	equal(t, c.send(request).Bill.Cost, 250)
}

func TestBedrockTakesAnthropicsOwnBody(t *testing.T) {
	request := call{path: "/model/us.anthropic.claude-sonnet-4-6/invoke", body: object{"max_tokens": 1, "messages": []any{turn("user", marked(words(2000), "5m"))}}}
	equal(t, newCaller(t).send(request).at("usage", "cache_creation_input_tokens"), 2000)
}

func TestHostsThatReportNoCache(t *testing.T) {
	for read, settings := range map[int]mockprovider.Settings{0: {NoCache: true}, 2000: {Host: mockprovider.VLLM}} {
		c := newCaller(t)
		c.Configure(settings)
		c.send(chat("house-model", long))
		got := c.send(chat("house-model", long))
		equal(t, []any{got.Bill.Read, got.at("usage", "prompt_tokens_details")}, []any{read, nil})
	}
}

func TestVLLMIgnoresMarkersAndKeepsMistralsOrder(t *testing.T) {
	c := newCaller(t)
	c.Configure(mockprovider.Settings{Host: mockprovider.VLLM})
	equal(t, c.split(chat("qwen3-32b", turn("user", marked(words(2000), "5m")))), []int{2000, 0, 0})
	equal(t, c.try(chat("mistral-small-4", hi, chatCall, chatResult, hi)).rule(), "user_after_tool_result")
}

func TestOllamaReportsTheSystemMessageAsCachedWhenItCuts(t *testing.T) {
	c, rules := newCaller(t), says("system", words(1500))
	c.send(chat("llama3.2:3b", rules, keyframeMessage))
	got := c.send(chat("llama3.2:3b", rules, keyframeMessage, says("assistant", words(3000)), hi))
	equal(t, []any{got.at("system_fingerprint"), got.Truncated, got.Frames}, []any{"fp_ollama", 2, []string{}})
	equal(t, []any{got.at("usage", "prompt_tokens"), got.at("usage", "prompt_tokens_details")}, []any{1501, object{"cached_tokens": 1500}})
}
