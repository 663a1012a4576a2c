package mockprovider

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// Google's APIs take each name in camel case or in snake case.

func readGemini(r *request, body field, _ *store) {
	thinking := body.get("generationConfig", "generation_config").get("thinkingConfig", "thinking_config")
	r.thinks = thinking.get("includeThoughts", "include_thoughts").value == true
	r.noTools = body.get("toolConfig", "tool_config").get("functionCallingConfig", "function_calling_config").get("mode").value == "NONE"
	for _, t := range body.get("tools").list() {
		for _, f := range t.get("functionDeclarations", "function_declarations").list() {
			r.addTool(f, f.get("name").string(), f.get("parameters", "parametersJsonSchema", "parameters_json_schema"))
		}
	}
	for _, part := range body.get("systemInstruction", "system_instruction").get("parts").list() {
		r.preamble = append(r.preamble, geminiBlock(part))
	}
	for _, content := range body.get("contents").filledList() {
		content.only("role", "parts")
		m := message{role: user, path: content.path()}
		if role := content.get("role"); role.isSet() && role.oneOf(user, "model") != user {
			m.role = assistant
		}
		for _, part := range content.get("parts").filledList() {
			b := geminiBlock(part)
			if b.kind != toolResult && m.has(toolResult) {
				part.refuse("part_after_function_response", "Requests ending with a model turn are not supported")
			}
			m.blocks = append(m.blocks, b)
		}
		r.messages = append(r.messages, m)
	}
}

var geminiPartKeys = []string{
	"text", "thought", "thoughtsignature", "functioncall", "functionresponse", "inlinedata", "filedata", "executablecode",
	"codeexecutionresult", "videometadata", "mediaresolution", "partmetadata", "toolcall", "toolresponse",
}

func geminiBlock(part field) block {
	part.need(len(part.keys()) > 0, "must have one initialized field")
	for _, key := range part.keys() {
		part.get(key).need(slices.Contains(geminiPartKeys, strings.ToLower(strings.ReplaceAll(key, "_", ""))), "cannot find field")
	}
	b := block{path: part.path(), signature: part.get("thoughtSignature", "thought_signature").stringOr("")}
	call, result := part.get("functionCall", "function_call"), part.get("functionResponse", "function_response")
	switch {
	case call.isSet(): // ids are optional, so a result is matched by its name
		b.kind, b.name, b.text = toolCall, call.get("name").string(), "{}"
		if b.id = b.name; call.get("args").isSet() {
			b.text = call.get("args").json()
		}
	case result.isSet():
		b.kind, b.id, b.text = toolResult, result.get("name").string(), result.get("response").json()
	case part.get("thought").value == true:
		b.kind, b.text = reasoning, part.get("text").stringOr("")
	case part.get("text").isSet():
		b.kind, b.text = text, part.get("text").string()
	default:
		b.kind, b.text = other, part.json()
	}
	return b
}

func writeGemini(w http.ResponseWriter, r *request, a answer) {
	var parts []any
	for _, b := range a.blocks {
		switch b.kind {
		case reasoning:
			parts = append(parts, object{"text": b.text, "thought": true})
		case toolCall:
			part := object{"functionCall": object{"name": b.name, "args": json.RawMessage(b.text)}}
			if b.signature != "" {
				part["thoughtSignature"] = b.signature
			}
			parts = append(parts, part)
		case other:
			parts = append(parts, json.RawMessage(b.text))
		default:
			parts = append(parts, object{"text": b.text})
		}
	}
	usage := object{"promptTokenCount": a.bill.Input, "candidatesTokenCount": a.bill.Output, "totalTokenCount": a.bill.Input + a.bill.Output}
	if a.bill.Read > 0 {
		usage["cachedContentTokenCount"] = a.bill.Read
	}
	body := object{
		"candidates":    []object{{"index": 0, "content": object{"role": "model", "parts": parts}, "finishReason": "STOP"}},
		"usageMetadata": usage, "modelVersion": answeredAs(r), "responseId": fmt.Sprintf("response%06d", a.serial),
	}
	if r.stream {
		writeData(w, toJSON(body))
	} else {
		writeJSON(w, http.StatusOK, body)
	}
}
