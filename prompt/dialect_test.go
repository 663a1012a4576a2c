package prompt_test

import (
	"cmp"
	"net/url"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/kernelframe/kernelframe/prompt"
)

// This file spells requests and reads replies, as each provider's SDK would.

type object = map[string]any

func toJSON(value any) jsontext.Value {
	text, err := json.Marshal(value, json.Deterministic(true))
	if err != nil {
		panic(err)
	}
	return text
}

func fromJSON[T any](text []byte) (value T) {
	if err := json.Unmarshal(text, &value); err != nil {
		panic(err)
	}
	return value
}

func dig(value any, path ...any) any {
	for _, step := range path {
		if name, ok := step.(string); ok {
			fields, _ := value.(object)
			value = fields[name]
		} else if members, _ := value.([]any); len(members) > 0 {
			value = members[(step.(int)+len(members))%len(members)]
		} else {
			return nil
		}
	}
	return value
}

func says(provider prompt.Provider, role, text string) object {
	switch provider {
	case prompt.Gemini:
		return object{"role": strings.Replace(role, "assistant", "model", 1), "parts": []any{object{"text": text}}}
	case prompt.Bedrock:
		return object{"role": role, "content": []any{object{"text": text}}}
	}
	return object{"role": role, "content": text}
}

// results answers tool calls. The user's words, if there are any, go with the results where the provider allows that.
func results(provider prompt.Provider, calls []string, text, words string) (messages []any) {
	var parts []any
	for _, id := range calls {
		switch provider {
		case prompt.Anthropic:
			parts = append(parts, object{"type": "tool_result", "tool_use_id": id, "content": text})
		case prompt.Bedrock:
			parts = append(parts, object{"toolResult": object{"toolUseId": id, "content": []any{object{"text": text}}}})
		case prompt.Gemini:
			parts = append(parts, object{"functionResponse": object{"name": id, "response": object{"output": text}}})
		case prompt.OpenAIChat:
			messages = append(messages, object{"role": "tool", "tool_call_id": id, "content": text})
		case prompt.OpenAIResponses:
			messages = append(messages, object{"type": "function_call_output", "call_id": id, "output": text})
		}
	}
	switch {
	case provider == prompt.Gemini:
		messages = []any{object{"role": "user", "parts": parts}}
	case provider == prompt.Anthropic && words != "":
		return []any{object{"role": "user", "content": append(parts, object{"type": "text", "text": words})}}
	case provider == prompt.Bedrock && words != "":
		return []any{object{"role": "user", "content": append(parts, object{"text": words})}}
	case parts != nil:
		messages = []any{object{"role": "user", "content": parts}}
	}
	if words != "" {
		messages = append(messages, says(provider, "user", words))
	}
	return messages
}

// fieldsOf returns a request with no messages, and the path to post it to. A Chat's system prompt is a message.
func fieldsOf(provider prompt.Provider, model, system string, hasServerTool bool) (fields object, path string) {
	schema := object{"type": "object"}
	switch provider {
	case prompt.Anthropic:
		tools := []any{object{"name": "quote", "input_schema": schema}}
		if hasServerTool {
			tools = append(tools, object{"type": "web_search_20260209", "name": "web_search"})
		}
		return object{"model": model, "max_tokens": 64, "system": system, "tools": tools}, "/messages"
	case prompt.OpenAIChat:
		return object{"model": model, "tools": []any{object{"type": "function", "function": object{"name": "quote"}}}}, "/chat/completions"
	case prompt.OpenAIResponses:
		return object{"model": model, "instructions": system, "tools": []any{object{"type": "function", "name": "quote"}}}, "/responses"
	case prompt.Gemini:
		return object{
			"systemInstruction": object{"parts": []any{object{"text": system}}},
			"tools":             []any{object{"functionDeclarations": []any{object{"name": "quote"}}}},
		}, "/models/" + model + ":generateContent"
	}
	return object{
		"modelId": model, "system": []any{object{"text": system}},
		"toolConfig": object{"tools": []any{object{"toolSpec": object{"name": "quote", "inputSchema": object{"json": schema}}}}},
	}, "/model/" + url.PathEscape(model) + "/converse"
}

// replyIn returns the messages that a response adds, and its calls of the caller's tools.
func replyIn(provider prompt.Provider, response object) (messages []any, calls []string) {
	var reply, parts any
	switch provider {
	case prompt.Anthropic:
		reply, parts = object{"role": "assistant", "content": response["content"]}, response["content"]
	case prompt.OpenAIChat:
		reply = dig(response, "choices", 0, "message")
		parts = dig(reply, "tool_calls")
	case prompt.OpenAIResponses:
		parts = response["output"]
	case prompt.Gemini:
		reply = dig(response, "candidates", 0, "content")
		parts = dig(reply, "parts")
	case prompt.Bedrock:
		reply = dig(response, "output", "message")
		parts = dig(reply, "content")
	}
	all, _ := parts.([]any)
	for _, part := range all {
		id := cmp.Or(dig(part, "call_id"), dig(part, "functionCall", "name"), dig(part, "toolUse", "toolUseId"))
		if kind := dig(part, "type"); kind == "tool_use" || kind == "function" {
			id = dig(part, "id")
		}
		if id != nil {
			calls = append(calls, id.(string))
		}
	}
	if reply == nil {
		return all, calls
	}
	return []any{reply}, calls
}
