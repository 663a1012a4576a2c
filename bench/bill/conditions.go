package main

import (
	"math"
	"time"

	"github.com/kernelframe/kernelframe/prompt"
)

// condition is how an agent uses its model. Unless it says otherwise, turns are 10 s apart, each adds a short
// question and a reply of 300 tokens, and the history is emptied every 50.
type condition struct {
	name          string
	only          *api // in place of the one that is being measured
	gap           pauses
	neverEmptied  bool
	window        int // the turns that are kept
	forgets       bool
	noCache       bool
	replyTokens   int
	questionWords int
}

var (
	claude = api{provider: prompt.Anthropic, model: "claude-sonnet-4-6", marker: "cache_control"}
	apis   = []api{
		claude,
		{provider: prompt.OpenAIChat, model: "gpt-5.6", marker: "prompt_cache_breakpoint"},
		{provider: prompt.OpenAIResponses, model: "gpt-5.5"},
		{provider: prompt.Gemini, model: "gemini-3.1-pro-preview"},
	}
)

// pauses come before every so many turns, from one turn up to another.
type pauses struct {
	every, from, to int
	lasts           time.Duration
}

func every(turns int, pause time.Duration) pauses { return pauses{turns, 0, math.MaxInt, pause} }

// nine are run on every API, unless they name their own.
var nine = []condition{
	{name: "Never emptied", neverEmptied: true},
	{name: "Nothing unusual"},
	{name: "A new conversation object each turn", forgets: true},
	{name: "Claude through OpenRouter", only: &api{provider: prompt.OpenAIChat, model: "anthropic/claude-sonnet-4.6", marker: "cache_control"}},
	{name: "Turns ten minutes apart", gap: every(1, 10*time.Minute)},
	{name: "Two hours' pause every five turns", gap: every(5, 2*time.Hour)},
	{name: "Two hours before every turn", gap: every(1, 2*time.Hour)},
	{name: "Only the last five turns are kept", window: 5},
	{name: "An unknown model with no cache", noCache: true, only: &api{provider: prompt.OpenAIChat, model: "house-model"}},
}

// further are run once, on Claude unless they name an API.
var further = []condition{
	{name: "Thinking binds (Opus 5.5)", only: &api{provider: prompt.Anthropic, model: "claude-opus-5-5", marker: "cache_control", appends: true}},
	{name: "Thinking binds, read price 0.025", only: &api{provider: prompt.Anthropic, model: "claude-fable-5-1", marker: "cache_control", appends: true}},
	{name: "Reasoning binds (gpt-5.6 on Responses)", only: &api{provider: prompt.OpenAIResponses, model: "gpt-5.6", appends: true}},
	{name: "previous_response_id", only: &api{provider: prompt.OpenAIResponses, model: "gpt-5.5", appends: true, chains: true}},
	{name: "Read price 0.025", only: &api{provider: prompt.OpenAIChat, model: "deepseek-v4-pro"}},
	{name: "Read price 0.25", only: &api{provider: prompt.OpenAIChat, model: "grok-4.7"}},
	{name: "An unknown model with a cache", only: &api{provider: prompt.OpenAIChat, model: "house-model"}},
	{name: "Replies of 3,000 tokens", replyTokens: 3000},
	{name: "Questions of 3,000 tokens", questionWords: 3000},
	{name: "Ten minutes apart from turn 30", gap: pauses{1, 30, math.MaxInt, 10 * time.Minute}},
	{name: "Two hours apart from turn 20 to 40", gap: pauses{1, 20, 40, 2 * time.Hour}},
	{name: "Two hours apart until turn 25", gap: pauses{1, 0, 25, 2 * time.Hour}},
	{name: "Ten minutes' pause every eight turns", gap: every(8, 10*time.Minute)},
}
