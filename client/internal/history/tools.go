package history

import (
	"fmt"
	"slices"
	"strings"
)

// toolUse is the tool calls and results of one message. Gemini's go by their function's name, and the rest by id.
type toolUse struct {
	calls       []string
	serverCalls []string // those that Anthropic runs itself
	results     []string
	hasResult   bool // of one of the caller's tools
}

func (u *toolUse) readTools(message object, parts []any) {
	u.results = appendID(u.results, message["tool_call_id"])
	if kind, _ := message["type"].(string); strings.HasSuffix(kind, "_call") {
		u.calls = appendID(u.calls, message["call_id"])
	} else if strings.HasSuffix(kind, "_output") {
		u.results = appendID(u.results, message["call_id"], message["id"])
	} else if kind == "mcp_approval_response" {
		u.results = appendID(u.results, message["approval_request_id"])
	}
	for _, part := range parts {
		fields, _ := part.(object)
		switch kind, _ := fields["type"].(string); {
		case kind == "server_tool_use" || kind == "mcp_tool_use":
			u.serverCalls = appendID(u.serverCalls, fields["id"])
		case strings.HasSuffix(kind, "tool_use"):
			u.calls = appendID(u.calls, fields["id"])
		case kind == "tool-call" && fields["providerExecuted"] != true:
			u.calls = appendID(u.calls, fields["toolCallId"])
		case kind == "tool-result":
			u.results = appendID(u.results, fields["toolCallId"])
		default:
			u.calls = appendID(u.calls, field(fields["toolUse"], "toolUseId"), field(fields["tool_call"], "id"),
				field(fields["functionCall"], "name"), field(fields["function_call"], "name"))
			u.results = appendID(u.results, fields["tool_use_id"], field(fields["toolResult"], "toolUseId"), field(fields["tool_response"], "tool_call_id"),
				field(fields["functionResponse"], "name"), field(fields["function_response"], "name"))
		}
	}
	calls, _ := message["tool_calls"].([]any)
	inParts := u.calls // LangChain lists a call in both places
	for _, call := range calls {
		if id, ok := field(call, "id").(string); ok && !slices.Contains(inParts, id) {
			u.calls = append(u.calls, id)
		}
	}
	u.hasResult = len(u.results) > 0
}

func field(value any, name string) any {
	fields, _ := value.(object)
	return fields[name]
}

// appendID adds the first candidate that is a string.
func appendID(ids []string, candidates ...any) []string {
	for _, candidate := range candidates {
		if id, ok := candidate.(string); ok {
			return append(ids, id)
		}
	}
	return ids
}

// loop is what stands after the user's last words.
type loop struct{ serverToolIsPending, reasons, isSigned bool }

// readLoop fails if a tool call is still open: providers refuse anything between it and its result.
func (l *Ledger) readLoop(messages List) (found loop, err error) {
	answers, pastSystem := map[string]int{}, false
	for i := messages.Len() - 1; i >= 0; i-- {
		message := l.cache.read(messages, i)
		if message.role == user && !message.hasResult {
			break
		}
		pastSystem = pastSystem || message.role == system
		found.reasons, found.isSigned = found.reasons || message.reasons, found.isSigned || message.isSigned
		for _, id := range message.results {
			answers[id]++
		}
		for _, id := range message.serverCalls {
			found.serverToolIsPending = found.serverToolIsPending || answers[id] == 0
		}
		for _, id := range message.calls {
			if answers[id]--; answers[id] < 0 && !pastSystem {
				return loop{}, fmt.Errorf("messages[%d]: tool call %q has no result yet, and a frame cannot come before it", i, id)
			}
		}
	}
	return found, nil
}
