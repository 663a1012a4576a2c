package mockprovider

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"
)

// The hosts that serve other makers' models, each with rules of its own.
const (
	OpenRouter = "openrouter"
	LiteLLM    = "litellm"
	VLLM       = "vllm"
	Ollama     = "ollama"
)

// Settings say what stands behind a session's URL. README.md describes each.
type Settings struct {
	Host         string            `json:"host"`          // if empty, the one that the model's name suggests
	Aliases      map[string]string `json:"aliases"`       // from a name in a request to the real model
	SharedSystem bool              `json:"shared_system"` // once cached, the tools and system prompt never expire
	NoCache      bool              `json:"no_cache"`
	LeanLog      bool              `json:"lean_log"` // only the newest entry keeps its body, frames and kernel
}

// Configure replaces the session's settings.
func (s *Session) Configure(settings Settings) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.settings = settings
}

// Script queues replies. Each request that is not refused takes one.
func (s *Session) Script(replies ...Reply) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.script = append(s.script, replies...)
}

// SetContextTokens sets the size of the context window.
func (s *Session) SetContextTokens(window int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.window = window
}

// Advance moves the clock by which caches and threads expire. Nothing else moves it.
func (s *Session) Advance(d time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.store.now += d
}

// readScript changes only the settings that the script names, and none if it is bad.
func (s *Session) readScript(body []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	script := struct {
		Settings
		Replies       []Reply `json:"replies"`
		ContextTokens int     `json:"context_tokens"`
	}{Settings: s.settings, ContextTokens: s.window}
	script.Aliases = maps.Clone(script.Aliases)
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&script); err != nil {
		return err
	}
	if !slices.Contains([]string{"", OpenRouter, LiteLLM, VLLM, Ollama}, script.Host) {
		return errors.New("host must be openrouter, litellm, vllm or ollama")
	}
	for i, reply := range script.Replies {
		if !slices.Contains([]string{"", "done", "pending", "paused", "web_search", "code_execution"}, reply.ServerTool) {
			return fmt.Errorf("replies.%d.server_tool must be done, pending, paused, web_search or code_execution", i)
		}
		if reply.Status != 0 && (reply.Status < 400 || reply.Status > 599) {
			return fmt.Errorf("replies.%d.status must be from 400 to 599", i)
		}
	}
	s.settings, s.window, s.script = script.Settings, script.ContextTokens, append(s.script, script.Replies...)
	return nil
}
