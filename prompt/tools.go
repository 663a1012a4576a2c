package prompt

import (
	"slices"
	"strings"
)

// toolUse is the tool calls and results of one message. Gemini's go by their function's name, and the rest by id.
type toolUse struct {
	calls       []string
	serverCalls []string // those that Anthropic runs itself
	results     []string
	hasResult   bool // of one of the caller's tools
	idBytes     int
}

func (u *toolUse) readTools(fields object, parts []any) {
	u.add(&u.results, fields["tool_call_id"])
	if kind, _ := fields["type"].(string); strings.HasSuffix(kind, "_call") {
		u.add(&u.calls, fields["call_id"])
	} else if strings.HasSuffix(kind, "_output") {
		u.add(&u.results, fields["call_id"], fields["id"], "")
	} else if kind == "mcp_approval_response" {
		u.add(&u.results, fields["approval_request_id"])
	}
	for _, p := range parts {
		inner, _ := p.(object)
		switch kind, _ := inner["type"].(string); {
		case kind == "server_tool_use" || kind == "mcp_tool_use":
			u.add(&u.serverCalls, inner["id"])
		case strings.HasSuffix(kind, "tool_use"):
			u.add(&u.calls, inner["id"])
		case kind == "tool-call" && inner["providerExecuted"] != true:
			u.add(&u.calls, inner["toolCallId"])
		case kind == "tool-result":
			u.add(&u.results, inner["toolCallId"])
		default:
			u.add(&u.calls, field(inner, "toolUse", "toolUseId"), field(inner, "tool_call", "id"),
				field(inner, "functionCall", "name"), field(inner, "function_call", "name"))
			u.add(&u.results, inner["tool_use_id"], field(inner, "toolResult", "toolUseId"), field(inner, "tool_response", "tool_call_id"),
				field(inner, "functionResponse", "name"), field(inner, "function_response", "name"))
		}
	}
	calls, _ := fields["tool_calls"].([]any)
	inParts := map[any]bool{} // LangChain lists a call in both places
	for _, id := range u.calls[:min(len(calls), 1)*len(u.calls)] {
		inParts[id] = true
	}
	for _, call := range calls {
		if id, _ := field(call, "id").(string); !inParts[id] {
			u.add(&u.calls, id)
		}
	}
	if fields["role"] == "tool" && len(u.results) == 0 {
		u.add(&u.results, "") // Ollama's and Mistral's may have no id
	}
	u.hasResult = len(u.results) > 0
}

// add takes the first candidate that is a string.
func (u *toolUse) add(ids *[]string, candidates ...any) {
	for _, candidate := range candidates {
		if id, ok := candidate.(string); ok {
			*ids, u.idBytes = append(*ids, id), u.idBytes+len(id)+32
			return
		}
	}
}

// loop is what stands after the user's last words.
type loop struct {
	serverToolIsPending bool
	reasons             bool // since the last user message of any kind
	hasFrame            bool // after one of its results
}

// readLoop fails if a tool call is still open: providers refuse anything between it and its result.
func readLoop(messages []*message) (found loop, err error) {
	answers, isPast, followsFrame := map[string]int{}, false, false
	for i, m := range slices.Backward(messages) {
		if m.role == user && !m.hasResult && !m.isOnlyFrame() {
			break
		}
		followsFrame = followsFrame || m.hasFrame() && m.role == user
		found.hasFrame = found.hasFrame || followsFrame && m.hasResult
		found.reasons = found.reasons || m.reasons && !followsFrame
		isPast = isPast || m.role == system || m.role == user && !m.hasResult
		for _, id := range m.results {
			answers[id]++
		}
		for _, id := range m.serverCalls {
			found.serverToolIsPending = found.serverToolIsPending || answers[id] == 0 && !followsFrame
		}
		for _, id := range m.calls {
			if answers[id] == 0 && answers[""] > 0 { // a result with no id answers any call
				id = ""
			}
			if answers[id]--; answers[id] < 0 && !isPast {
				return loop{}, refuse("messages[%d]: tool call %q has no result yet, and a frame cannot come before it", i, id)
			}
		}
	}
	return found, nil
}
