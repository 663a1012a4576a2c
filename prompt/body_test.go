package prompt_test

import (
	"encoding/json"
	"reflect"
	"testing"

	"github.com/kernelframe/kernelframe/prompt"
)

// A Body does not check what it splits, so it must neither panic on bad JSON nor split good JSON in another way than a decoder.
func FuzzBody(f *testing.F) {
	for _, seed := range []string{
		`{"messages":[]}`, "{ \"a\\\\\" : -1e3 ,\r\n\"messages\" : [ \"\\\\\" , \"\\\"]\" , {\"role\":\"system\",\"content\":[[\"a_b\"],{\"text\":\"a_b\"}]},null,[1]\t] }",
		`{"messages":[1,]}`, `{"messages":[{"role":}]}`, `{"system":{"parts":[,]},"messages":["a_b`, `{"system":["a_b"},"messages":[]}`, `{"":`, "data: {\"usage\":{\"a\":}}\n",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		for _, kind := range []string{"application/json", "text/event-stream", "application/vnd.amazon.eventstream"} {
			reply := prompt.Reply{ContentType: kind}
			reply.Add(text[:len(text)/2])
			reply.Add(text[len(text)/2:])
			reply.End()
		}
		var want, got map[string]any
		isSound := json.Unmarshal(text, &want) == nil
		messages, isList := want["messages"].([]any)
		body, err := prompt.ParseBody(prompt.Anthropic, text)
		if err != nil {
			if isSound && isList {
				t.Fatal(err)
			}
			return
		}
		given := body.Messages()
		for _, message := range given {
			prompt.Identify(message)
		}
		sent, err := body.Finish(nil, &prompt.Turn{})
		if isSound && (err != nil || len(given) != len(messages) || json.Unmarshal(sent, &got) != nil || !reflect.DeepEqual(got, want)) {
			t.Fatalf("got %d messages in %s (%v)", len(given), sent, err)
		}
		body.EditSystem("a_b", func(string) string { return "" })
		body.Settings()
	})
}
