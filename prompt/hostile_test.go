package prompt_test

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kernelframe/kernelframe"
	"github.com/kernelframe/kernelframe/kernel"
	"github.com/kernelframe/kernelframe/prompt"
)

var (
	allProviders = []prompt.Provider{anthropic, chat, responses, gemini, bedrock}
	anyJSON      = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}
)

func FuzzPrepare(f *testing.F) {
	for i, test := range load[[]editCase](f, "prepare.json") {
		f.Add([]byte(test.Request), uint8(i), uint8(i*37))
	}
	f.Fuzz(func(t *testing.T, request []byte, policy, flags uint8) {
		for _, provider := range allProviders {
			c := prompt.Conversation{Options: kernelframe.Options{Policy: policies[int(policy)%len(policies)]}}
			call := prompt.Call{Wake: kernelframe.Wake{State: desk(1)}, Provider: provider, Request: request, Placing: prompt.Placing{
				Prefill: flags&1 != 0, AllowSystem: flags&2 != 0, AllowStale: flags&4 != 0, NoLegend: flags&8 != 0, Unbound: []int{int(flags >> 5)},
			}}
			turn, err := c.Prepare(t.Context(), call)
			var sent, kept jsontext.Value
			if err == nil {
				sent, kept, err = turn.Apply(request)
			}
			_, isRefusal := errors.AsType[*prompt.Refusal](err)
			if _, isInput := errors.AsType[*kernel.InputError](err); !isRefusal && !isInput && (!sent.IsValid(anyJSON...) || !kept.IsValid(anyJSON...)) {
				t.Fatalf("%s: %v, sent %s and kept %s", provider, err, sent, kept)
			}
		}
	})
}

func TestABadRequestNamesItsPlace(t *testing.T) {
	for request, want := range map[string]string{
		`[]`:                                "must be a JSON object",
		`{"messages":[]} x`:                 "request: is not valid JSON, at byte 16",
		`{"messages":[],}`:                  "request: is not valid JSON",
		`{"messages":[{"content":secret}]}`: "request: is not valid JSON, at byte 24",
		`{"messages":"hi"}`:                 `"messages" must be a list`,
		`{"messages":["a",{"role":"assistant","tool_calls":[{"id":"c1"}]}]}`: `messages[1]: tool call "c1" has no result`,
	} {
		_, err := new(prompt.Conversation).Prepare(t.Context(), prompt.Call{Wake: kernelframe.Wake{State: "{}"}, Provider: chat, Request: []byte(request)})
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %v, want %q", request, err, want)
		}
	}
}

func TestApplyLeavesTheRestOfARequestByteForByte(t *testing.T) {
	const message = `{ "n": [1.0000000000000000001e400], "role":"assistant", "content": "caf\u00e9 \ud83d", "prefix": true }`
	request := []byte("\ufeff{\r\n \"model\": \"gpt-4o\",\r\n \"seed\": 12345678901234567890123,\r\n \"messages\": [ " + message + " ]\r\n}\r\n")
	turn, err := new(prompt.Conversation).Prepare(t.Context(), prompt.Call{Wake: kernelframe.Wake{State: "{}"}, Provider: chat, Request: request})
	must(t, err)
	sent, _, err := turn.Apply(request)
	if err != nil || !strings.Contains(string(sent), message+"]") || !strings.Contains(string(sent), "12345678901234567890123") {
		t.Errorf("sent %s, with %v", sent, err)
	}
	turn.LeaveOut = []int{7}
	if _, _, err := turn.Apply(request); err == nil {
		t.Error("edits that do not fit the request are applied")
	}
}

// hostileLists each repeat one piece, within a list of messages.
var hostileLists = map[string][2]string{
	"old frames":         {`%s`, `{"role":"user","content":"<D1>"},{"role":"assistant","content":"a"}`},
	"frames as parts":    {`{"role":"user","content":[{"type":"text","text":"a"},%s]}`, `{"type":"text","text":"<D1>"}`},
	"thinking as parts":  {`{"role":"assistant","content":[{"type":"text","text":"a"},%s]}`, `{"type":"thinking","signature":"a"}`},
	"fields like frames": {`{%s}`, `"k#":"KERNEL DELTA"`},
	"calls":              {`{"role":"assistant","tool_calls":[%[1]s],"content":[%[1]s]},"a"`, `{"type":"tool_use","id":"#"}`},
	"unanswered frames":  {`"a",%s`, `{"role":"system","clear_at":"next_user_message","content":"<K>"}`},
}

func hostileRequest(t testing.TB, list [2]string, count int) []byte {
	pieces := make([]string, count)
	for i := range pieces {
		pieces[i] = strings.ReplaceAll(list[1], "#", fmt.Sprint(i))
	}
	request := fmt.Appendf(nil, `{"model":"claude-opus-5-5","messages":[%s]}`, fmt.Sprintf(list[0], strings.Join(pieces, ",")))
	texts := load[map[string]string](t, "texts.json")
	return fill(fill(request, "D1", texts["D1"]), "K", texts["K"])
}

func prepareAndApply(t testing.TB, request []byte) {
	c := prompt.Conversation{Options: kernelframe.Options{Policy: kernelframe.StatelessRedraw}}
	turn, err := c.Prepare(t.Context(), prompt.Call{Wake: kernelframe.Wake{State: desk(0)}, Provider: anthropic, Request: request})
	must(t, err)
	_, _, err = turn.Apply(request)
	must(t, err)
}

func TestMemoryIsLinearInTheRequest(t *testing.T) {
	for name, list := range hostileLists {
		var allocated [2]uint64
		for i, count := range []int{400, 3200} {
			request := hostileRequest(t, list, count)
			prepareAndApply(t, []byte(`{"messages":[]}`)) // which loads the vocabulary
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			prepareAndApply(t, request)
			runtime.ReadMemStats(&after)
			allocated[i] = after.TotalAlloc - before.TotalAlloc
		}
		if allocated[1] > 24*allocated[0] { // a square would be 64
			t.Errorf("%s: eight times as many take %d bytes against %d", name, allocated[1], allocated[0])
		}
	}
}

// The rate should be about the same at both sizes.
func BenchmarkHostileLists(b *testing.B) {
	for name, list := range hostileLists {
		for _, count := range []int{4000, 40_000} {
			b.Run(fmt.Sprint(name, "/", count), func(b *testing.B) {
				request := hostileRequest(b, list, count)
				b.SetBytes(int64(len(request)))
				for b.Loop() {
					prepareAndApply(b, request)
				}
			})
		}
	}
}

func BenchmarkATurnOnALastingConversation(b *testing.B) {
	for _, count := range []int{20, 2000} {
		b.Run(fmt.Sprint(count, " messages"), func(b *testing.B) {
			p := newPlayer(b, route{provider: anthropic, model: "claude-sonnet-4-6"}, 0, lasting)
			for range count / 2 {
				p.add(says(anthropic, "user", "What now?"), says(anthropic, "assistant", "Wait."))
			}
			p.play("say error")
			read(b, p.c, p.messages)
			call := prompt.Call{Wake: kernelframe.Wake{State: desk(1)}, Provider: anthropic, Request: []byte(`{"model":"claude-sonnet-4-6"}`)}
			for b.Loop() {
				must(b, p.c.Read(len(p.messages), nil))
				_, err := p.c.Prepare(b.Context(), call)
				must(b, err)
			}
		})
	}
}
