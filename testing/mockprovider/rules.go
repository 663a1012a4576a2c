package mockprovider

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// A Refusal is why a request was not answered.
type Refusal struct {
	Rule    string `json:"rule"`
	Message string `json:"message"`
}

func refuse(rule, path, problem string) *Refusal {
	return &Refusal{rule, fmt.Sprintf("%s: %s [%s]", path, problem, rule)}
}

func (r *Refusal) status() int {
	if r.Rule == "model_not_found" || r.Rule == "thread_not_found" {
		return http.StatusNotFound
	}
	return http.StatusBadRequest
}

// check gives the refusal of the first rule that is broken.
func check(r *request) *Refusal {
	return cmp.Or(checkToolCalls(r), checkServerTools(r), checkAlternation(r), checkUserAfterResult(r), checkSystemMessages(r), checkMarkers(r))
}

// checkToolCalls holds that each call has one result, and that the results come before anything else.
// OpenAI's Responses API alone lets other items stand between.
func checkToolCalls(r *request) *Refusal {
	var open []block
	answering := false
	unanswered := func() *Refusal {
		return refuse("unanswered_tool_call", open[0].path, "a tool call must be followed at once by its result")
	}
	for _, m := range r.messages {
		for _, b := range m.blocks {
			switch {
			case b.kind == toolResult:
				i := slices.IndexFunc(open, func(call block) bool { return call.id == b.id })
				if i < 0 {
					return refuse("orphan_tool_result", b.path, "this result answers no open tool call")
				}
				open = slices.Delete(open, i, i+1)
				answering = len(open) > 0
			case len(open) > 0 && (answering || m.role != assistant) && r.provider != responses:
				return unanswered()
			case b.kind == toolCall:
				open = append(open, b)
			}
		}
	}
	if len(open) > 0 {
		return unanswered()
	}
	return nil
}

// pendingAfter returns the ids of the server tool calls that have no result, once b is added to those before.
func pendingAfter(pending []string, b block) []string {
	switch b.kind {
	case serverCall:
		return append(pending, b.id)
	case serverResult:
		return slices.DeleteFunc(pending, func(id string) bool { return id == b.id })
	}
	return pending
}

func checkServerTools(r *request) *Refusal {
	var pending []string
	for _, m := range r.messages {
		for _, b := range m.blocks {
			if len(pending) > 0 && m.role == user && b.kind != toolResult {
				return refuse("server_tool_pending", b.path, "while a server tool call is pending, a user message may hold only tool_result blocks")
			}
			pending = pendingAfter(pending, b)
		}
	}
	return nil
}

func checkAlternation(r *request) *Refusal {
	if !r.traits.alternates {
		return nil
	}
	last := ""
	for _, m := range r.messages {
		if m.role == system {
			continue
		}
		if m.role == last && m.role != tool || last == "" && m.role != user {
			return refuse("roles_must_alternate", m.path, "roles must alternate between user and assistant, starting with user")
		}
		last = m.role
	}
	return nil
}

func checkUserAfterResult(r *request) *Refusal {
	if !r.traits.resultsStandAlone {
		return nil
	}
	for i, m := range r.messages {
		switch {
		case m.role == user && m.has(toolResult) && m.has(text):
			return refuse("text_beside_tool_result", m.path, "conversation blocks and tool result blocks cannot be provided in the same turn")
		case m.role == user && i > 0 && r.messages[i-1].role == tool:
			return refuse("user_after_tool_result", m.path, "unexpected role 'user' after role 'tool'")
		}
	}
	return nil
}

const (
	clearAtBeta = "mid-conversation-system-clear-at-2026-08-21"
	editingBeta = "context-management-2025-06-27"
	bindingBeta = "thinking-binding-controls-2026-08-01"
)

func checkSystemMessages(r *request) *Refusal {
	var last message // of another role
	for i, m := range r.messages {
		if m.role != system {
			if r.provider == anthropic && m.role == user && i > 0 && r.messages[i-1].role == system && len(r.messages[i-1].blocks) > 0 {
				return refuse("user_after_system", m.path, "a user message may not directly follow a system message")
			}
			last = m
			continue
		}
		switch {
		case r.traits.noLateSystem && (last.role != "" || r.provider == anthropic):
			return refuse("system_message_unsupported", m.path, "role 'system' is not supported here on this model")
		case r.provider != anthropic || len(m.blocks) == 0: // one that only sets the effort may stand anywhere
		case m.clears && !strings.Contains(r.betas, clearAtBeta):
			return refuse("beta_missing", m.path+".clear_at", "extra inputs are not permitted without the beta "+clearAtBeta)
		case last.role != user && (len(last.blocks) == 0 || last.blocks[len(last.blocks)-1].kind != serverResult):
			return refuse("system_message_misplaced", m.path, "a system message must follow a user message or a server tool's result")
		}
	}
	return nil
}
