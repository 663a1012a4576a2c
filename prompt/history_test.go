package prompt_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kernelframe/kernelframe"
	"github.com/kernelframe/kernelframe/prompt"
)

const untilAPause = "say plain; + say plain; + plain; + say plain; + plain; + say plain; + plain; + say plain; pause + say words"

func TestOldFramesAreLeftOutAfterAPauseAndByAnyLaterProcess(t *testing.T) {
	for _, r := range []route{
		{provider: anthropic, model: "claude-opus-5-5"}, {provider: bedrock, model: "us.anthropic.claude-opus-5-5-v1:0"},
		{provider: responses, model: "gpt-5.6"}, {provider: chat, model: "prod", real: "gpt-4o"},
	} {
		p := plays(t, r)
		if e := p.playAll(untilAPause); len(e.Frames) != 1 {
			t.Errorf("%s: after the pause the model has %q", r, e.Frames)
		}
		p.life = amnesiac
		if e := p.playAll("+ say call; + words"); len(e.Frames) != 3 {
			t.Errorf("%s: two turns later it has %q", r, e.Frames)
		}
	}
}

// The stored thinking is bound to requests that left out certain frames, and had "Continue." in the place of some.
// Never write the file again: users have histories like it.
func TestAStoredHistoryWithASupersedingKeyframeGoesOn(t *testing.T) {
	for provider, messages := range load[map[prompt.Provider][]jsontext.Value](t, "superseded.json") {
		for _, policy := range policies {
			p := newPlayer(t, route{provider: provider, model: "claude-opus-5-5"}, policy, lasting)
			p.messages, p.version = messages, 20
			if e := p.play("say words"); len(e.Frames) != 4 || !bytes.Contains(e.Body, []byte("signature")) {
				t.Errorf("%s, policy %d: sent %s", provider, policy, e.Body)
			}
		}
	}
}

func TestAThreadMovesBetweenModels(t *testing.T) {
	sonnet, opus := route{provider: anthropic, model: "claude-sonnet-4-6", thinks: true}, route{provider: anthropic, model: "claude-opus-5-5"}
	clearing := route{provider: anthropic, model: "claude-opus-5-5", placing: allowSystem}
	for _, test := range []struct {
		routes []route
		loses  bool // thinking, which followed frames that were not stored
	}{
		{[]route{opus, sonnet, opus, sonnet, opus}, false},
		{[]route{sonnet, opus, sonnet, opus}, true},
		{[]route{clearing, {provider: anthropic, model: "claude-sonnet-4-6"}, clearing}, false},
		{[]route{{provider: responses, model: "gpt-5.6"}, {provider: responses, model: "gpt-4.1"}, {provider: responses, model: "gpt-5.6"}}, false},
		{[]route{{provider: chat, model: "gpt-4o"}, {provider: chat, model: "gemma-3-27b"}, {provider: chat, model: "anthropic/claude-sonnet-4.6"}}, false},
		{[]route{{provider: chat, model: "glm-4.7", placing: allowSystem}, {provider: chat, model: "mistral-large-2411", strict: true}}, false},
		{[]route{{provider: chat, model: "gpt-4o"}, {provider: chat, model: "mistral-large-2411", strict: true}}, false},
	} {
		for _, policy := range policies[1:] {
			p := newPlayer(t, test.routes[0], policy, remembers)
			p.mayLeaveOut = test.loses
			for _, r := range test.routes {
				p.take(r)
				p.story, p.shown, p.isHeld = append(p.story, "on "+r.String()), -1, false
				p.playAll("+ say words; + say call; + words; + words; + say words; pause + say words; + say words; + say error")
			}
		}
	}
}

func TestReasoningThatIsSentByReferenceKeepsItsFrames(t *testing.T) {
	p := plays(t, route{provider: responses, model: "gpt-5.6"})
	p.play("say words")
	p.messages[2] = toJSON(object{"type": "item_reference", "id": dig(fromJSON[any](p.messages[2]), "id")})
	if e := p.playAll(untilAPause); e.LeaveOut != nil {
		t.Errorf("messages %v are left out", e.LeaveOut)
	}
}

func TestThinkingFromBeforeTheLegendIsLeftOut(t *testing.T) {
	thought := object{"type": "thinking", "thinking": "Hm.", "signature": "c2ln"}
	for provider, reply := range map[prompt.Provider]object{
		anthropic: {"role": "assistant", "content": []any{thought, object{"type": "text", "text": "ok"}}},
		chat:      {"role": "assistant", "content": "ok", "thinking_blocks": []any{thought}},
	} {
		p := plays(t, route{provider: provider, model: "claude-opus-5-5"})
		p.say("hi")
		p.add(reply)
		p.mayLeaveOut = true
		if e := p.playAll("say words; + say words"); bytes.Count(e.Body, []byte(`"signature"`)) != 1 || !slices.Contains(p.causes, "unbound") {
			t.Errorf("sent %s, with the warnings %q", e.Body, p.causes)
		}
	}
}

func TestThinkingThatHasLostItsFramesIsLeftOut(t *testing.T) {
	p := plays(t, route{provider: anthropic, model: "prod", real: "claude-opus-5-5"})
	p.playAll("say words; + say words")
	p.messages, p.mayLeaveOut, p.placing.Unbound = slices.Delete(p.messages, 3, 4), true, []int{4, 99, -1}
	if e := p.playAll("say words; + say words"); bytes.Count(e.Body, []byte(`"signature"`)) != 2 {
		t.Errorf("sent %s", e.Body)
	}
}

func TestThinkingThatFollowedLostThinkingIsLeftOutOnceItBinds(t *testing.T) {
	const reply = `{"role":"assistant","content":[{"type":"thinking","thinking":"Hm.","signature":"s"},{"type":"text","text":"Yes."}]}`
	var c prompt.Conversation
	messages := `{"role":"user","content":"Hi"},` + reply + `,{"role":"user","content":"And?"}`
	for _, model := range []string{"claude-sonnet-4-6", "claude-opus-5-5"} {
		request := []byte(`{"model":"` + model + `","messages":[` + messages + `]}`)
		turn, err := c.Prepare(t.Context(), prompt.Call{Wake: kernelframe.Wake{State: desk(0)}, Provider: anthropic, Request: request, Placing: prompt.Placing{Unbound: []int{1}}})
		must(t, err)
		sent, kept, err := turn.Apply(request)
		if must(t, err); bytes.Contains(sent, []byte(`"signature"`)) == turn.MayBind {
			t.Errorf("%s got %s", model, sent)
		}
		messages = string(kept[1:len(kept)-1]) + "," + reply + `,{"role":"user","content":"So?"}`
	}
}

func TestWhyAFrameIsNoDelta(t *testing.T) {
	for name, test := range map[string]struct {
		change func(frames []string) []string
		miss   prompt.Miss
	}{
		"all are there":     {func(f []string) []string { return f }, ""},
		"with white space":  {func(f []string) []string { return []string{f[0] + " \n", strings.TrimSpace(f[1]) + " ", f[2]} }, ""},
		"a summary":         {func([]string) []string { return []string{"We traded."} }, prompt.NoKeyframe},
		"a fork":            {func(f []string) []string { return f[:2] }, prompt.FrameMissing},
		"two are swapped":   {func(f []string) []string { return []string{f[0], f[2], f[1]} }, prompt.FrameMissing},
		"one is edited":     {func(f []string) []string { return []string{f[0], f[1], strings.Replace(f[2], "899", "1", 1)} }, prompt.ForeignFrame},
		"one now has CR LF": {func(f []string) []string { return []string{f[0], f[1], strings.ReplaceAll(f[2], "\n", "\r\n")} }, prompt.ForeignFrame},
	} {
		var c prompt.Conversation
		var frames []string
		var turn *prompt.Turn
		for version := range 4 {
			if version == 3 {
				frames = test.change(frames)
			}
			read(t, &c, fromJSON[[]jsontext.Value](toJSON(frames)))
			var err error
			turn, err = c.Frame(t.Context(), prompt.Call{Wake: kernelframe.Wake{State: desk(version)}})
			must(t, err)
			frames = append(frames, turn.Frame.Text)
		}
		if turn.Miss != test.miss || turn.Frame.IsDelta() != (test.miss == "") {
			t.Errorf("%s: the miss is %q, and the frame %q", name, turn.Miss, turn.Frame.Text)
		}
	}
}

func TestAppendGoesOnAfterAFailedCall(t *testing.T) {
	c := prompt.Conversation{Options: kernelframe.Options{Policy: kernelframe.Checkpointed}}
	reply := toJSON(says(chat, "assistant", "ok"))
	appendTo := func(messages []jsontext.Value, version int, panes ...kernelframe.Pane) (*prompt.Turn, []jsontext.Value) {
		read(t, &c, messages)
		turn, err := c.Append(t.Context(), prompt.Call{Wake: kernelframe.Wake{State: desk(version), Panes: panes}})
		must(t, err)
		return turn, fromJSON[[]jsontext.Value](keptAfter(t, turn, messages))
	}
	_, messages := appendTo(nil, 0, kernelframe.Pane{Title: "news", Body: "Calm."})
	if turn, _ := appendTo(messages, 0); turn.Keep != nil {
		t.Errorf("an unanswered frame is followed by %+v", turn.Keep)
	}
	_, messages = appendTo(append(messages, reply), 2)
	for _, version := range []int{4, 6, 8} {
		if turn, kept := appendTo(append(messages, reply), version); !turn.Frame.IsDelta() || len(kept) != 4 {
			t.Errorf("the list is %s", kept)
		}
	}
}

func TestAForkFromLongAgoGoesOnWithADelta(t *testing.T) {
	p := plays(t, route{provider: anthropic, model: "claude-opus-5-5"})
	p.c.Options.RefreshAfter = 2
	p.playAll(strings.Repeat("+ say words;", 14) + "say words")
	if p.thread = p.earlier[0]; !p.play("+ say words").Frame.IsDelta() {
		t.Error("it got a keyframe")
	}
}

func TestKeyframesThatKeepComingAreWarnedOf(t *testing.T) {
	for cause, r := range map[string]route{
		"other_process": {provider: chat, model: "gpt-4o", placing: prompt.Placing{NoResume: true}},
		"unseen_chain":  {provider: responses, model: "gpt-5.6", keeps: chained},
	} {
		p := newPlayer(t, r, kernelframe.ConversationCached, amnesiac)
		if p.playAll("say words; + say words; + say words"); !slices.Equal(p.causes, []string{cause, cause}) {
			t.Errorf("%s: the warnings are %q", r, p.causes)
		}
	}
}
