package prompt_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/kernelframe/kernelframe"
	"github.com/kernelframe/kernelframe/prompt"
	"github.com/kernelframe/kernelframe/testing/mockprovider"
)

// Every turn that these tests play is judged as the scenarios' are. What they add is one provider's rule each.

func plays(t *testing.T, r route) *player { return newPlayer(t, r, 0, lasting) }

// longSystem is long enough for every provider to cache.
var longSystem = strings.Repeat(" word", 4200)

func TestGeminisFrameIsAContentOfItsOwnAfterAFunctionResponse(t *testing.T) {
	for _, policy := range policies {
		e := newPlayer(t, route{provider: gemini, model: "gemini-3.8-flash"}, policy, lasting).playAll("say calls; + words")
		if e.sent("contents", -2, "parts", -1, "functionResponse") == nil || e.sent("contents", -1, "parts", 0, "text") != e.Frame.Text {
			t.Errorf("policy %d sends %s", policy, e.Body)
		}
	}
}

func TestModelsThatCacheOnlyAtMarkersGetThemThroughAnyHost(t *testing.T) {
	for _, r := range []route{
		{provider: chat, model: "anthropic/claude-sonnet-4.6"},
		{provider: chat, model: "anthropic/claude-opus-5"}, // which either gateway might serve
		{provider: chat, model: "anthropic/claude-opus-5", host: mockprovider.LiteLLM},
		{provider: chat, model: "bedrock/us.anthropic.claude-sonnet-4-6"},
		{provider: chat, model: "prod", real: "claude-sonnet-4-6", host: mockprovider.LiteLLM},
		{provider: chat, model: "qwen/qwen3-max", host: mockprovider.OpenRouter, forgets: true},
		{provider: anthropic, model: "prod", real: "claude-sonnet-4-6"},
		{provider: bedrock, model: profile, real: "anthropic.claude-sonnet-4-6"},
		{provider: bedrock, model: "us.amazon.nova-pro-v1:0"},
	} {
		t.Run(r.String(), func(t *testing.T) {
			p := plays(t, r)
			p.system = longSystem
			before := p.playAll("say words; + say words; + say words")
			for _, turn := range []string{"+ say call", "+ words", "+ say words", "+ say words"} {
				e := p.play(turn)
				if e.Bill.Read < before.Bill.Input-120 {
					t.Errorf("%q read %d tokens after a request of %d", turn, e.Bill.Read, before.Bill.Input)
				}
				before = e
			}
		})
	}
}

func TestAToolLoopWithUnchangedStateGetsNothing(t *testing.T) {
	for _, r := range routes {
		p := plays(t, r)
		if p.play("say call"); !p.mustRest() {
			continue
		}
		if e := p.playAll("call; words"); e.Keep != nil || slices.ContainsFunc(e.Send, func(edit prompt.Edit) bool { return edit.Purpose == prompt.ForFrame }) {
			t.Errorf("%s: the edits are %+v and %+v", r, e.Keep, e.Send)
		}
	}
}

func TestTheLastUserMessageHoldsTheUsersWords(t *testing.T) {
	for _, r := range routes {
		for _, policy := range []kernelframe.Policy{0, kernelframe.StatelessRedraw} {
			e := newPlayer(t, r, policy, lasting).playAll("say words; + say words")
			messages, _ := e.sent(r.provider.History()).([]any)
			messages = slices.DeleteFunc(messages, func(m any) bool { return dig(m, "role") != "user" })
			if !bytes.Contains(toJSON(messages[len(messages)-1]), []byte("What now, at 2?")) {
				t.Errorf("%s, policy %d: sent %s", r, policy, e.Body)
			}
		}
	}
}

func TestAnAliasLosesNoFrameThatAReplyCouldBind(t *testing.T) {
	for _, r := range routes {
		for _, policy := range policies {
			if r.real == "" || strings.Contains(r.real, "nova") {
				continue
			}
			p := newPlayer(t, r, policy, amnesiac)
			if e := p.playAll("say plain; + say words; pause + say call; + words"); len(e.Frames) < 3 {
				t.Errorf("%s, policy %d: the model has the frames %q", r, policy, e.Frames)
			}
		}
	}
}

func TestOllamaNeverLosesTheKeyframe(t *testing.T) {
	for _, model := range []string{"llama3.3:70b", "my-model"} { // the second shows only in its responses
		for _, policy := range policies {
			p := newPlayer(t, route{provider: chat, model: model, host: mockprovider.Ollama}, policy, remembers)
			p.mock.SetContextTokens(600)
			if e := p.playAll("say words" + strings.Repeat("; + say words; say call; words; + words", 3)); e.Truncated == 0 {
				t.Errorf("%s, policy %d: nothing was cut, so the test shows nothing", model, policy)
			}
		}
	}
}

func TestTruncationNeverLosesTheKeyframe(t *testing.T) {
	for _, model := range []string{"gpt-4.1", "gpt-5.6"} {
		p := plays(t, route{provider: responses, model: model, fields: object{"truncation": "auto"}})
		p.mock.SetContextTokens(600)
		if e := p.playAll(strings.Repeat("+ say words; say words; ", 8) + "words"); e.Truncated == 0 {
			t.Errorf("%s: nothing was cut, so the test shows nothing", model)
		}
	}
}

func TestSmallModelsGetOnlyKeyframes(t *testing.T) {
	for _, r := range []route{
		{provider: chat, model: "HuggingFaceTB/SmolLM2-1.7B-Instruct", host: mockprovider.VLLM},
		{provider: chat, model: "Qwen/Qwen3-8B", host: mockprovider.VLLM, forgets: true},
		{provider: bedrock, model: "meta.llama3-1-8b-instruct-v1:0", strict: true},
	} {
		p := plays(t, r)
		for turn := range strings.SplitSeq("say words; + say words; say call; words; + words; words; pause + say words", ";") {
			if e := p.play(turn); len(e.Frames) != 1 {
				t.Errorf("%s: after %q the model has the frames %q", r, p.story, e.Frames)
			}
		}
	}
}

func TestNovaHasNoCachePointBesideAToolResult(t *testing.T) {
	e := plays(t, route{provider: bedrock, model: "us.amazon.nova-pro-v1:0"}).playAll("say call; + words")
	if point := []byte("cachePoint"); bytes.Contains(toJSON(e.sent("messages", -1)), point) || !bytes.Contains(toJSON(e.sent("messages", 0)), point) {
		t.Errorf("sent %s", e.Body)
	}
}

func TestMistralTakesAFrameInAToolLoopOnItsOwnAPIOnly(t *testing.T) {
	for model, strict := range map[string]bool{"mistral-large-4": false, "devstral-latest": false, "mistralai/mistral-small-4-119b-2603": true} {
		e := plays(t, route{provider: chat, model: model, strict: strict}).playAll("say call; + words")
		if (e.refusal != nil) != strict || strict && e.refusal.Hazard != prompt.ToolResult {
			t.Errorf("%s: the refusal is %v", model, e.refusal)
		}
	}
}

func TestAChangeInAToolLoopIsSentThoughItCostsReasoning(t *testing.T) {
	for _, r := range []route{
		{provider: chat, model: "MiniMax-M2"}, {provider: anthropic, model: "claude-haiku-4-5", thinks: true},
		{provider: responses, model: "gpt-5-mini"}, {provider: responses, model: "gpt-5.2"}, {provider: responses, model: "o4-mini"},
	} {
		r.forgets = true
		p := plays(t, r)
		if p.playAll("say call; call"); p.causes != nil {
			t.Errorf("%s: warns of %q with no change", r, p.causes)
		}
		if e := p.play("+ words"); e.DroppedReasoning == 0 || !slices.Equal(p.causes, []string{"reasoning"}) {
			t.Errorf("%s: %d blocks are lost, with the warnings %q", r, e.DroppedReasoning, p.causes)
		}
	}
}

func TestTheProvidersSwitchKeepsReasoning(t *testing.T) {
	for _, keeps := range []string{"", chained} {
		p := plays(t, route{provider: responses, model: "gpt-5.5", keeps: keeps, fields: object{"reasoning": object{"effort": "low"}}})
		for _, e := range []exchange{p.playAll("say call; + call"), p.play("words")} {
			sameJSON(t, "reasoning", toJSON(e.sent("reasoning")), []byte(`{"effort":"low","context":"all_turns"}`))
		}
	}
}

func TestReasoningIsFoundWhereverAHostPutsIt(t *testing.T) {
	for _, reply := range []object{
		{"reasoning_content": "Hm."}, {"reasoning": "Hm."}, {"thinking": "Hm."}, {"content": "<think>Hm.</think>"},
		{"reasoning_details": []any{object{"type": "reasoning.text", "text": "Hm."}}},
	} {
		p := plays(t, route{provider: chat, model: "Qwen/Qwen3-32B", placing: allowSystem})
		reply["role"], reply["tool_calls"] = "assistant", []any{object{"id": "a", "function": object{"name": "quote", "arguments": "{}"}}}
		p.say("Go.")
		p.add(reply)
		p.calls = []string{"a"}
		if e := p.play("words"); e.sent("messages", -1, "role") != "system" {
			t.Errorf("sent %s", e.Body)
		}
	}
}

func TestAThreadGetsItsLegendOnceAndThenDeltas(t *testing.T) {
	p := plays(t, route{provider: anthropic, model: "claude-opus-5-5", keeps: "thread", fields: object{"cache_control": ephemeral}})
	p.hasServerTool = true
	if e := p.playAll("say words; + say call; + words"); e.sent("system") != nil || !e.Frame.IsDelta() {
		t.Errorf("sent %s", e.Body)
	}
	p.say("Search.")
	p.call(replies["paused"])
	if e := p.play("paused"); e.Keep != nil {
		t.Errorf("a paused turn gets %+v", e.Keep)
	}
}

func TestTheCallersMarkersAreCountedWhereverTheyAre(t *testing.T) {
	marked := object{"type": "text", "text": "a", "cache_control": ephemeral}
	document := object{"type": "document", "source": object{"type": "content", "content": []any{marked, marked}}}
	for name, fields := range map[string]object{
		"in a document":  {"messages": []any{object{"role": "user", "content": []any{document, object{"type": "text", "text": "hi"}}}}, "system": []any{marked}},
		"in extra_body":  {"extra_body": object{"cache_control": ephemeral}, "system": []any{marked, marked}},
		"of a framework": {"cache_control": ephemeral, "system": []any{marked, marked}, "tools": []any{object{"name": "a", "cache_control": ephemeral}}},
	} {
		if fields["model"] = "claude-sonnet-4-6"; fields["messages"] == nil {
			fields["messages"] = []any{says(anthropic, "user", "hi")}
		}
		for _, policy := range policies {
			c, request := prompt.Conversation{Options: kernelframe.Options{Policy: policy}}, toJSON(fields)
			turn, err := c.Prepare(t.Context(), prompt.Call{Wake: kernelframe.Wake{State: desk(0)}, Provider: anthropic, Request: request})
			must(t, err)
			sent, _, err := turn.Apply(request)
			if count := bytes.Count(sent, []byte("cache_control")); err != nil || count != 4 {
				t.Errorf("%s, policy %d: %d markers, and %v", name, policy, count, err)
			}
		}
	}
}

func TestOurMarkersCanBeTurnedOff(t *testing.T) {
	for _, r := range routes {
		r.placing.NoMarkers = true
		e := plays(t, r).playAll("say words; + say words")
		if slices.ContainsFunc(e.Send, func(edit prompt.Edit) bool { return edit.Purpose == prompt.ForMarker }) {
			t.Errorf("%s: sent %s", r, e.Body)
		}
	}
}

func TestAFrameThatHadNoPlaceIsNotBuiltOn(t *testing.T) {
	for _, noResume := range []bool{false, true} {
		p := plays(t, route{provider: anthropic, model: "claude-opus-5-5", placing: prompt.Placing{NoResume: noResume}})
		p.hasServerTool = true
		if stale, next := p.playAll("say paused; + words"), p.play("say words"); !stale.Stale || next.Frame.IsDelta() == noResume {
			t.Errorf("with no_resume %t, stale is %t and the next frame is %q", noResume, stale.Stale, next.Frame.Text)
		}
	}
}

func TestAnUnchangedStateDoesNotFillAChainsWindow(t *testing.T) {
	var rows []string
	for i := range 150 {
		rows = append(rows, fmt.Sprintf(`"account_%d":{"owed":%d}`, i, 1000+37*i))
	}
	p := newPlayer(t, route{provider: responses, model: "gpt-5.6", keeps: chained}, 0, remembers)
	p.state = func(int) string { return "{" + strings.Join(rows, ",") + "}" }
	p.mock.SetContextTokens(32_000)
	e := p.playAll(strings.Repeat("say words;", 39) + "say words")
	if e.Frame.Tokens.KernelFull < 1000 || len(e.Frames) != 1 {
		t.Errorf("the model has %d frames of a state of %d tokens", len(e.Frames), e.Frame.Tokens.KernelFull)
	}
}

func TestCheckKnowsAChainOfResponses(t *testing.T) {
	p := plays(t, route{provider: responses, model: "gpt-5.6", keeps: chained})
	e := p.playAll("say words; + say error")
	for want, messages := range map[prompt.Miss]int{"": 0, prompt.NoKeyframe: 1} {
		read(t, p.c, p.messages[messages:])
		if miss, err := p.c.Check(t.Context(), e.Frame.Digest); !e.Frame.IsDelta() || miss != want || err != nil {
			t.Errorf("from message %d on: got %q and %v for %q", messages, miss, err, e.Frame.Text)
		}
	}
}
