package mockprovider_test

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
)

// Each refused request stands beside a like one that is accepted, so a rule can neither sleep nor fire always.
func TestEachRuleFires(t *testing.T) {
	var (
		search    = object{"type": "server_tool_use", "id": "s", "name": "web_search", "input": object{}}
		found     = object{"type": "web_search_tool_result", "tool_use_id": "s", "content": []any{}}
		rule      = says("system", "be brief")
		m5, m1    = marked("a", "5m"), marked("a", "1h")
		called    = object{"type": "function_call", "call_id": "a", "name": "f", "arguments": "{}"}
		output    = object{"type": "function_call_output", "call_id": "a", "output": "1"}
		ask       = parts("user", plain("hi"))
		unsigned  = parts("model", object{"functionCall": object{"name": "f"}})
		response  = object{"functionResponse": object{"name": "f", "response": object{}}}
		answered  = parts("user", response)
		hello     = turn("user", plain("hi"))
		used      = turn("assistant", object{"toolUse": object{"toolUseId": "a", "name": "f", "input": object{}}})
		ran       = object{"toolResult": object{"toolUseId": "a", "content": []any{plain("1")}}}
		onBedrock = "us.anthropic.claude-opus-5-5-v1:0"
		llama     = "us.meta.llama4-maverick-17b-instruct-v1:0"
		forged    = object{"type": "thinking", "thinking": "hm", "signature": "x"}
		nova      = "us.amazon.nova-2-lite-v1:0"
		tools     = []any{object{"type": "function", "function": object{"name": "f"}}}
		halfDay   = object{"ttl": "12h"}
		document  = func(parts ...any) object {
			return object{"type": "document", "source": object{"type": "content", "content": parts}}
		}
		dropsBlock = object{"type": "adaptive", "block_binding": object{}}
	)
	cases := []struct {
		rule              string
		refused, accepted call
	}{
		{"malformed", claude(binding, turn("user", plain("hi"))), claude(binding, turn("user", text("hi")))},
		{"malformed", claude(binding, says("user", " ")), claude(binding, hi)},
		{"malformed", claude(binding, object{"role": "user", "content": "hi", "name": "x"}), claude(binding, hi)},
		{"malformed", claude(binding), claude(binding, hi)},
		{"malformed", chat("gpt-5.2", turn("user", plain("hi"))), chat("gpt-5.2", turn("user", text("hi")))},
		{"malformed", responses("gpt-5.2", turn("user", text("hi"))), responses("gpt-5.2", turn("user", object{"type": "input_text", "text": "hi"}))},
		{"malformed", gemini(hi), gemini(ask)},
		{"malformed", gemini(parts("user", text("hi"))), gemini(ask)},
		{"malformed", bedrock(llama, hi), bedrock(llama, hello)},
		{"malformed", bedrock(llama, turn("user", text("hi"))), bedrock(llama, hello)},

		{"unanswered_tool_call", claude(binding, hi, turn("assistant", toolUse), turn("user", text("a"), toolResult)),
			claude(binding, hi, turn("assistant", toolUse), turn("user", toolResult, text("a")))},
		{"unanswered_tool_call", chat("gpt-5.2", hi, chatCall, hi, chatResult), chat("gpt-5.2", hi, chatCall, chatResult, hi)},
		{"unanswered_tool_call", responses("gpt-5.2", hi, called, hi), responses("gpt-5.2", hi, called, hi, output)},
		{"unanswered_tool_call", gemini(ask, unsigned, ask), gemini(ask, unsigned, answered, ask)},
		{"unanswered_tool_call", bedrock(llama, hello, used, hello), bedrock(llama, hello, used, turn("user", ran))},
		{"orphan_tool_result", chat("gpt-5.2", hi, chatResult), chat("gpt-5.2", hi, chatCall, chatResult)},
		{"server_tool_pending", claude(binding, hi, turn("assistant", search, toolUse), turn("user", toolResult), hi),
			claude(binding, hi, turn("assistant", search, toolUse), turn("user", toolResult), rule)},
		{"server_tool_pending", claude(binding, hi, turn("assistant", search), hi), claude(binding, hi, turn("assistant", search, found), hi)},

		{"roles_must_alternate", bedrock(onBedrock, hello, hello), bedrock(onBedrock, turn("user", plain("hi"), plain("hi")))},
		{"roles_must_alternate", chat("google/gemma-3-27b-it", hi, hi), chat("google/gemma-3-27b-it", rule, hi, ok, hi)},
		{"roles_must_alternate", chat("mistral-large-2411", hi, hi), chat("mistral-large-2512", hi, hi)},
		{"user_after_tool_result", chat("mistral-large-2411", hi, chatCall, chatResult, hi), chat("mistral-large-2411", hi, chatCall, chatResult, ok, hi)},
		{"text_beside_tool_result", bedrock(llama, hello, used, turn("user", ran, plain("a"))), bedrock(onBedrock, hello, used, turn("user", ran, plain("a")))},
		{"text_beside_tool_result", bedrock("writer.palmyra-x5-v1:0", hello, used, turn("user", ran, plain("a"))),
			bedrock("writer.palmyra-x5-v1:0", hello, used, turn("user", ran))},

		{"reasoning_context_unsupported", responses("gpt-5.2", hi).with("reasoning", object{"context": "all_turns"}),
			responses("gpt-5.4", hi).with("reasoning", object{"context": "all_turns"})},

		{"system_message_unsupported", claude(notBinding, hi, rule), claude("claude-opus-4-8", hi, rule)},
		{"system_message_unsupported", chat("Qwen/Qwen3.5-9B", hi, rule), chat("Qwen/Qwen3-32B", hi, rule)},
		{"system_message_misplaced", claude(binding, hi, ok, rule), claude(binding, hi, turn("assistant", search, found), rule)},
		{"user_after_system", claude(binding, hi, rule, hi), claude(binding, hi, rule, ok, hi)},
		{"beta_missing", claude(binding, hi, clearing("a")), claude(binding, hi, clearing("a")).withBetas()},
		{"beta_missing", claude(binding, hi).with("thinking", dropsBlock), claude(binding, hi).with("thinking", dropsBlock).withBetas()},
		{"invalid_signature", claude(notBinding, hi, turn("assistant", forged, text("ok")), hi), claude(notBinding, hi, ok, hi)},
		{"thought_signature", gemini(ask, unsigned, answered), gemini(ask, unsigned, answered, ask)},

		{"too_many_cache_markers", claude(binding, turn("user", m5, m5, m5, m5)).with("system", []any{m5}), claude(binding, turn("user", m5, m5, m5, m5))},
		{"too_many_cache_markers", claude(binding, turn("user", m5, m5, m5, m5), hi).with("cache_control", automatic),
			claude(binding, turn("user", m5, m5, m5, m5)).with("cache_control", automatic)},
		{"cache_ttl_order", claude(binding, turn("user", m5, m1)), claude(binding, turn("user", m1, m5))},
		{"cache_ttl_order", claude(binding, turn("user", m1)).with("cache_control", automatic), claude(binding, turn("user", m1), hi).with("cache_control", automatic)},
		{"cache_marker_misplaced", claude(binding, hi, clearing([]any{m5})).withBetas(), claude(binding, hi, turn("system", m5))},
		{"cache_marker_misplaced", claude(binding, hi, turn("assistant", object{"type": "thinking", "thinking": "", "signature": "", "cache_control": automatic})),
			claude(binding, hi, turn("assistant", m5))},
		{"cache_marker_misplaced", chat("gpt-5.6", hi, turn("assistant", breakpoint("a")), hi), chat("gpt-5.6", hi, ok, turn("user", breakpoint("a")))},
		{"cache_marker_misplaced", bedrock(onBedrock, turn("user", cachePoint, plain("a"))), bedrock(onBedrock, turn("user", plain("a"), cachePoint))},
		{"cache_marker_unsupported", chat("gpt-5.5", turn("user", breakpoint("a"))), chat("gpt-6", turn("user", breakpoint("a")))},
		{"cache_marker_unsupported", bedrock(llama, turn("user", plain("a"), cachePoint)), bedrock("amazon.nova-pro-v1:0", turn("user", plain("a"), cachePoint))},

		{"too_many_cache_markers", claude(binding, turn("user", document(m5, m5), m5, m5, m5)), claude(binding, turn("user", document(m5, m5), m5, m5))},
		{"cache_ttl_order", claude(binding, turn("user", document(m5), m1)), claude(binding, turn("user", document(m1), m1))},
		{"too_many_cache_markers", chat(routed, turn("user", m5, m5, m5, m5), hi).with("cache_control", automatic), chat(routed, turn("user", m5, m5, m5, m5), hi)},
		{"cache_ttl_order", chat(routed, turn("system", m5), turn("user", m1)), chat(routed, turn("system", m1), turn("user", m5))},
		{"cache_marker_misplaced", chat(routed, hi, chatCall, resultMarkedWhole), chat(routed, hi, chatCall, resultMarkedOnPart)},
		{"cache_marker_misplaced", chat(notBinding, hi, chatCall, resultMarkedOnPart), chat(notBinding, hi, chatCall, resultMarkedWhole)},
		{"cache_marker_misplaced", claude(binding, hi, turn("assistant", toolUse), turn("user", object{"type": "tool_result", "tool_use_id": "a", "content": []any{m5}})),
			claude(binding, hi, turn("assistant", toolUse), turn("user", toolResult, m5))},
		{"cache_marker_misplaced", bedrock(nova, hello, used, turn("user", ran, plain("a"), cachePoint)), bedrock(onBedrock, hello, used, turn("user", ran, plain("a"), cachePoint))},
		{"cache_marker_misplaced", bedrock(nova, hello).with("toolConfig", object{"tools": []any{object{"toolSpec": object{"name": "f"}}, cachePoint}}),
			bedrock(nova, hello).with("system", []any{plain("a"), cachePoint})},
		{"cache_marker_unsupported", chat("gpt-5.6", turn("user", m5)), chat(routed, turn("user", m5))},
		{"cache_marker_unsupported", chat("accounts/fireworks/models/qwen3p6-plus", turn("user", m5)), chat("qwen/qwen3.6-plus", turn("user", m5))},
		{"cache_marker_unsupported", chat("databricks-gpt-5-5", turn("user", breakpoint("a"))), chat("databricks-gpt-5-6-sol", turn("user", breakpoint("a")))},
		{"cache_ttl_unsupported", bedrock(nova, turn("user", plain("a"), hourPoint)), bedrock(onBedrock, turn("user", plain("a"), hourPoint))},
		{"cache_ttl_unsupported", bedrock("anthropic.claude-sonnet-4-20250514-v1:0", turn("user", plain("a"), hourPoint)),
			bedrock("anthropic.claude-sonnet-4-5-20250929-v1:0", turn("user", plain("a"), hourPoint))},
		{"cache_ttl_unsupported", chat("gpt-5.6", hi).with("prompt_cache_options", halfDay), responses("gpt-5.6", hi).with("prompt_cache_options", halfDay)},
		{"cache_ttl_unsupported", chat("gpt-5.5", hi).with("prompt_cache_retention", "in_memory"), chat("gpt-5.5", hi).with("prompt_cache_retention", "24h")},

		{"part_after_function_response", gemini(ask, unsigned, parts("user", response, plain("a"))), gemini(ask, unsigned, answered, ask)},
		{"user_after_tool_result", chat("mistralai/mistral-small-4-119b-2603", hi, chatCall, chatResult, hi), chat("mistral-large-latest", hi, chatCall, chatResult, hi)},
		{"tools_with_reasoning", chat("gpt-5.6", hi).with("tools", tools), chat("gpt-5.6", hi).with("tools", tools).with("reasoning_effort", "none")},
		{"tools_with_reasoning", chat("gpt-5.5", hi).with("tools", tools).with("reasoning_effort", "low"), chat("gpt-5.5", hi).with("tools", tools)},
		{"reasoning_effort_unsupported", chat("gpt-6.1-sol", hi).with("reasoning_effort", "none"), chat("gpt-6-sol", hi).with("reasoning_effort", "none")},
		{"beta_missing", claude(binding, hi).with("thread", newThread), claude(binding, hi).with("thread", newThread).withBetas()},

		{"previous_response_not_found", responses("gpt-5.2", hi).with("previous_response_id", "resp_000009"),
			responses("gpt-5.2", hi).with("conversation", "conv_1")},
		{"item_not_found", responses("gpt-5.2", hi, object{"type": "item_reference", "id": "msg_1"}), responses("gpt-5.2", hi)},
		{"context_length_exceeded", responses("gpt-5.2", says("user", words(101)), hi),
			responses("gpt-5.2", says("user", words(101)), hi).with("truncation", "auto")},
	}
	shown := map[string]bool{ // by tests of their own
		"thinking_bound": true, "model_not_found": true,
		"thread_create_only": true, "thread_fingerprint_mismatch": true, "thread_already_continued": true, "thread_not_found": true,
	}
	for i, test := range cases {
		shown[test.rule] = true
		t.Run(fmt.Sprint(test.rule, i), func(t *testing.T) {
			c := newCaller(t)
			c.SetContextTokens(100)
			got := c.try(test.refused)
			equal(t, got.rule(), test.rule)
			equal(t, got.Status, 400)
			equal(t, strings.Contains(got.text, "["+test.rule+"]"), true)
			c.send(test.accepted)
		})
	}

	readme, err := os.ReadFile("README.md")
	must(t, err)
	_, table, _ := strings.Cut(string(readme), "## Refusals")
	table, _, _ = strings.Cut(table, "## Models")
	listed := map[string]bool{}
	for _, row := range regexp.MustCompile("(?m)^\\| `(\\w+)`(?:, `(\\w+)`)? \\|").FindAllStringSubmatch(table, -1) {
		listed[row[1]], listed[cmp.Or(row[2], row[1])] = true, true
	}
	equal(t, listed, shown)
}

func TestErrorsHaveTheProvidersShape(t *testing.T) {
	c := newCaller(t)
	equal(t, c.try(claude(binding)).at("error", "type"), "invalid_request_error")
	equal(t, c.try(chat("gpt-5.2")).at("error", "code"), "malformed")
	equal(t, c.try(gemini()).at("error", "status"), "INVALID_ARGUMENT")
	equal(t, c.try(bedrock("m")).header.Get("X-Amzn-Errortype"), "ValidationException")
	equal(t, c.try(claude(binding, hi, says("assistant", 7))).at("error", "message"), "messages.1.content: must be a list [malformed]")
}
