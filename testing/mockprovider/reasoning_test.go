package mockprovider_test

import (
	"testing"

	"github.com/kernelframe/kernelframe/testing/mockprovider"
)

var callsTool = mockprovider.Reply{ToolCalls: []mockprovider.ToolCall{{}}}

func TestThinkingIsBoundToAllBeforeIt(t *testing.T) {
	c := newCaller(t)
	state := says("user", "state")
	said := says("assistant", c.send(claude(binding, hi, state)).at("content"))

	c.send(claude(binding, hi, state, said, hi))
	c.send(claude(binding, turn("user", marked("hi", "5m"), text("state")), said, hi))
	for _, changed := range []call{
		claude(binding, hi, said, hi),
		claude(binding, hi, says("user", "State"), said, hi),
		claude(binding, hi, state, said, hi).with("system", "new"),
		claude(binding, hi, state, said, hi).with("tools", []any{object{"name": "f", "input_schema": object{}}}),
	} {
		equal(t, c.try(changed).rule(), "thinking_bound")
	}

	dropBlock := object{"type": "adaptive", "block_binding": object{"prefix_mismatch_behavior": "drop_block"}}
	equal(t, c.send(claude(binding, hi, said, hi).with("thinking", dropBlock).withBetas()).DroppedReasoning, 1)
	equal(t, c.send(claude(binding, hi, state, said, hi).with("thinking", dropBlock).withBetas()).DroppedReasoning, 0)

	for model, want := range map[string]string{
		"claude-haiku-5-5": "thinking_bound", "claude-fable-5-1": "thinking_bound", "claude-opus-6": "thinking_bound",
		"claude-fable-5": "", "claude-opus-5": "", "claude-sonnet-4-20250514": "",
	} {
		equal(t, model+c.try(claude(model, hi, said, hi)).rule(), model+want)
	}
}

func TestThinkingIsBoundOnBedrock(t *testing.T) {
	c, model := newCaller(t), "global.anthropic.claude-sonnet-5-5-v1:0"
	hello := turn("user", plain("hi"))
	c.Script(mockprovider.Reply{})
	said := c.send(bedrock(model, turn("user", plain("hi"), plain("state"), cachePoint))).at("output", "message")
	c.send(bedrock(model, turn("user", plain("hi"), plain("state")), said, hello))
	equal(t, c.try(bedrock(model, hello, said, hello)).rule(), "thinking_bound")
}

func TestAClearedMessageMustStay(t *testing.T) {
	c := newCaller(t)
	said := says("assistant", c.send(claude(binding, hi, clearing("state")).withBetas()).at("content"))
	c.send(claude(binding, hi, clearing("state"), said, hi).withBetas())
	equal(t, c.try(claude(binding, hi, said, hi)).rule(), "thinking_bound")
}

func TestAUserMessageErasesTheLoopsReasoning(t *testing.T) {
	c := newCaller(t)
	for model, lost := range map[string]int{
		"Qwen/Qwen3-32B": 1, "qwen3.6-27b": 1, "zai-org/GLM-4.7": 1, "glm-5": 1, "gemma-4-31b": 1, "qwen3:8b": 1, "qwen3.8": 0, "glm-4.5": 0,
		"accounts/fireworks/models/qwen3p6-plus": 1, "qwen3p7-plus": 0, "qwen3-8-27b": 0, "qwen3-8b": 1, "glm-4p7": 1, "minimax-m2p1": 1,
	} {
		t.Log(model)
		equal(t, c.send(chat(model, hi, chatCall, chatResult, hi)).DroppedReasoning, lost)
		equal(t, c.send(chat(model, hi, chatCall, chatResult)).DroppedReasoning, 0)
		equal(t, c.send(chat(model, hi, chatCall, chatResult, ok, hi)).DroppedReasoning, 0)
	}
}

func TestOnBedrockAResultAloneErasesNothing(t *testing.T) {
	c, model, hello := newCaller(t), "qwen.qwen3-32b-v1:0", turn("user", plain("hi"))
	c.Script(mockprovider.Reply{Thinking: new(true), ToolCalls: callsTool.ToolCalls})
	got := c.send(bedrock(model, hello))
	said := got.at("output", "message")
	ran := object{"toolResult": object{"toolUseId": got.at("output", "message", "content", 1, "toolUse", "toolUseId"), "content": []any{plain("1")}}}
	equal(t, c.send(bedrock(model, hello, said, turn("user", ran))).DroppedReasoning, 0)
	equal(t, c.send(bedrock(model, hello, said, turn("user", ran, plain("state")))).DroppedReasoning, 1)
}

func TestOpenAIDropsReasoningAndGoesOn(t *testing.T) {
	c := newCaller(t)
	loop := func(model string) (id, thought, called, output any) {
		c.Script(callsTool)
		got := c.send(responses(model, hi))
		return got.at("id"), got.at("output", 0), got.at("output", 1),
			object{"type": "function_call_output", "call_id": got.at("output", 1, "call_id"), "output": "1"}
	}
	id, thought, called, output := loop("gpt-5.2")
	equal(t, c.send(responses("gpt-5.2", hi, thought, called, output, hi)).DroppedReasoning, 1)
	equal(t, c.send(responses("gpt-5.2", output, hi).with("previous_response_id", id)).DroppedReasoning, 1)
	equal(t, c.send(responses("gpt-5.2", hi, thought, called, output, says("developer", "a"))).DroppedReasoning, 0)
	equal(t, c.send(responses("gpt-5.4", hi, thought, called, output, hi).with("reasoning", object{"context": "all_turns"})).DroppedReasoning, 0)

	id, thought, called, output = loop("gpt-5.6")
	equal(t, c.send(responses("gpt-5.6", hi, thought, called, output, hi)).DroppedReasoning, 0)
	equal(t, c.send(responses("gpt-5.6", output, hi).with("previous_response_id", id)).DroppedReasoning, 0)
	changed := c.send(responses("gpt-5.6", says("user", "changed"), thought, called, output))
	equal(t, changed.DroppedReasoning, 1)
	equal(t, c.send(responses("gpt-5.6", hi, hi).with("previous_response_id", changed.at("id"))).DroppedReasoning, 1)
}

func TestGeminiTakesItsOwnSignatures(t *testing.T) {
	c, ask := newCaller(t), parts("user", plain("hi"))
	c.Script(callsTool)
	said := c.send(gemini(ask)).at("candidates", 0, "content")
	c.send(gemini(ask, said, parts("user", object{"functionResponse": object{"name": "lookup", "response": object{}}})))
}

// Tests keep histories with signatures from earlier releases of the mock.
func TestSignaturesNeverChange(t *testing.T) {
	got := newCaller(t).send(claude(binding, hi).with("system", "be brief"))
	equal(t, got.at("content", 0, "signature"), "176b2ff90955cbe4cb5b4051e6fb3826")
}

func TestEachModelHasItsOwnSwitchToKeepReasoning(t *testing.T) {
	c := newCaller(t)
	lost := func(model, place string, option object) int {
		return c.send(chat(model, hi, chatCall, chatResult, hi).with(place, option)).DroppedReasoning
	}
	preserve, noClearing := object{"preserve_thinking": true}, object{"clear_thinking": false}
	equal(t, []int{lost("qwen3.6-27b", "chat_template_kwargs", preserve), lost("glm-4p7", "thinking", noClearing), lost("kimi-k2.6", "thinking", object{"keep": "all"})}, []int{0, 0, 0})
	equal(t, []int{lost("qwen3-32b", "chat_template_kwargs", preserve), lost("glm-4p7", "thinking", preserve), lost("MiniMax-M2", "thinking", noClearing)}, []int{1, 1, 1})
}

func TestReasoningIsReadInEverySpelling(t *testing.T) {
	c := newCaller(t)
	for name, thought := range map[string]any{
		"reasoning": "hm", "thinking": "hm", "content": "<think>hm</think>", "reasoning_details": []any{object{"type": "reasoning.text", "text": "hm"}},
	} {
		called := object{"role": "assistant", name: thought, "tool_calls": chatCall["tool_calls"]}
		equal(t, []any{name, c.send(chat("qwen3-32b", hi, called, chatResult, hi)).DroppedReasoning}, []any{name, 1})
	}
}

func TestOlderClaudesLoseTheLoopsThinking(t *testing.T) {
	c, thinks := newCaller(t), object{"type": "enabled"}
	keepAll := object{"edits": []any{object{"type": "clear_thinking_20251015", "keep": "all"}}}
	for model, lost := range map[string]int{"claude-haiku-4-5": 1, "claude-sonnet-4-5": 1, "claude-opus-4-1": 1, "claude-opus-4-5": 0, notBinding: 0} {
		c.Script(callsTool)
		got := c.send(claude(model, hi).with("thinking", thinks))
		said, result := says("assistant", got.at("content")), object{"type": "tool_result", "tool_use_id": got.at("content", 1, "id"), "content": "1"}
		equal(t, c.send(claude(model, hi, said, turn("user", result))).DroppedReasoning, 0)
		request := claude(model, hi, said, turn("user", result, text("state"))).with("thinking", thinks)
		equal(t, []any{model, c.send(request).DroppedReasoning}, []any{model, lost})
		equal(t, c.try(request.with("context_management", keepAll)).rule(), "beta_missing")
		equal(t, c.send(request.withBetas()).DroppedReasoning, 0)
	}
}

func TestGeminiHasNoModelOfThatName(t *testing.T) {
	request := gemini(parts("user", plain("hi")))
	request.path = "/v1beta/models/gemini-3-pro:generateContent"
	got := newCaller(t).try(request)
	equal(t, []any{got.Status, got.rule()}, []any{404, "model_not_found"})
}
