package main

import (
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/kernelframe/kernelframe/prompt"
)

type object = map[string]any

// system has 2,000 tokens.
var system = strings.Repeat("You run a desk. Keep within the limits. ", 200)

// api is one model, behind one provider's API.
type api struct {
	provider prompt.Provider
	model    string
	marker   string // the field of a cache marker, if the model needs them
	appends  bool   // no message may vanish, so the JSON has to be stored
	chains   bool   // by previous_response_id
	tag      string // what ends the system prompt, for the gateway
}

func (a api) path() string {
	return map[prompt.Provider]string{
		prompt.Anthropic: "/messages", prompt.OpenAIChat: "/chat/completions", prompt.OpenAIResponses: "/responses",
		prompt.Gemini: "/models/" + a.model + ":generateContent",
	}[a.provider]
}

// markings are the ways that a user could mark the history by hand, for each field: as usual, for an hour, or not at all.
var markings = map[string][]object{
	"cache_control":           {{"type": "ephemeral"}, {"type": "ephemeral", "ttl": "1h"}, nil},
	"prompt_cache_breakpoint": {{"mode": "explicit"}, nil},
	"":                        {nil},
}

func (a api) parts(text string, marker object) []object {
	part := object{"type": "text", "text": text}
	if marker != nil {
		part[a.marker] = marker
	}
	return []object{part}
}

func (a api) system(marker object) []object {
	if a.tag == "" {
		return a.parts(system, marker)
	}
	return append(a.parts(system, marker), a.parts(a.tag, nil)...)
}

func (a api) user(text string, marker object) any {
	if a.provider == prompt.Gemini {
		return object{"role": "user", "parts": []object{{"text": text}}}
	} else if marker != nil {
		return object{"role": "user", "content": a.parts(text, marker)}
	}
	return object{"role": "user", "content": text}
}

// start returns the messages of an empty history.
func (a api) start(marker object) []any {
	if a.provider != prompt.OpenAIChat {
		return nil
	}
	return []any{object{"role": "system", "content": a.system(marker)}}
}

func (a api) request(messages []any, marker object, previous string) []byte {
	request := object{"model": a.model, a.provider.History(): messages}
	switch a.provider {
	case prompt.Anthropic:
		request["max_tokens"], request["system"] = 4096, a.system(marker)
	case prompt.OpenAIResponses:
		if request["instructions"] = system + a.tag; previous != "" {
			request["previous_response_id"] = previous
		}
	case prompt.Gemini:
		delete(request, "model")
		request["systemInstruction"] = object{"parts": []object{{"text": system + a.tag}}}
	}
	if marker["mode"] != nil {
		request["prompt_cache_options"] = marker
	}
	return must(json.Marshal(request, json.Deterministic(true)))
}

// reply returns the id of a response, and what it adds to the history.
func (a api) reply(response []byte) (id string, messages []any) {
	var r struct {
		ID         string   `json:"id"`
		Content    any      `json:"content"`
		Output     []any    `json:"output"`
		Choices    []object `json:"choices"`
		Candidates []object `json:"candidates"`
	}
	must(0, json.Unmarshal(response, &r))
	switch a.provider {
	case prompt.Anthropic:
		return r.ID, []any{object{"role": "assistant", "content": r.Content}}
	case prompt.OpenAIChat:
		return r.ID, []any{r.Choices[0]["message"]}
	case prompt.Gemini:
		return r.ID, []any{r.Candidates[0]["content"]}
	}
	return r.ID, r.Output
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
