package prompt

import (
	"fmt"
	"strings"
	"testing"
)

// describe gives a model's family, price of a read and least cached size, and then its traits.
func describe(m model) string {
	words := fmt.Sprint(m.family, " ", m.Read, " ", m.Least, " ", m.marker)
	for _, trait := range []struct {
		name string
		has  bool
	}{
		{"binds", m.Binds}, {"system", m.systemTurns}, {"alternates", m.alternates}, {"strict", m.resultsAlone},
		{"forgets", m.dropsReasoning}, {"switch", m.allTurns}, {"small", m.small}, {"truncates", m.truncates},
	} {
		if trait.has {
			words += " " + trait.name
		}
	}
	return strings.Join(strings.Fields(words), " ")
}

func TestWhatANameSays(t *testing.T) {
	for provider, names := range map[Provider]map[string]string{
		Anthropic: {
			"claude-3-7-sonnet":          "claude-sonnet-3.7 0.1 1024 cache_control forgets",
			"claude-sonnet-4-20250514":   "claude-sonnet-4 0.1 1024 cache_control forgets",
			"claude-sonnet-4-5-20250929": "claude-sonnet-4.5 0.1 1024 cache_control forgets",
			"claude-haiku-4-5":           "claude-haiku-4.5 0.1 4096 cache_control forgets",
			"claude-opus-4-6-fast":       "claude-opus-4.6 0.1 4096 cache_control",
			"claude-opus-4-7":            "claude-opus-4.7 0.1 2048 cache_control",
			"claude-opus-4-8@default":    "claude-opus-4.8 0.1 1024 cache_control system",
			"claude-sonnet-5":            "claude-sonnet-5 0.1 1024 cache_control",
			"claude-opus-5":              "claude-opus-5 0.1 512 cache_control system",
			"claude-fable-5-20260601":    "claude-fable-5 0.1 512 cache_control system",
			"claude-fable-5-1":           "claude-fable-5.1 0.025 512 cache_control binds system",
			"claude-haiku-5-5":           "claude-haiku-5.5 0.1 512 cache_control binds system",
			"opus-5-5":                   "claude-opus-5.5 0.05 512 cache_control binds system",
			"claude-opus-6":              "claude-opus-6 0.05 512 cache_control binds",
			"claude-sonnet-latest":       "claude-sonnet 0.1 512 cache_control binds",
			"claude-mythos-preview":      "claude-mythos 0.1 2048 cache_control",
			"prod-agent":                 "0.1 4096 cache_control",
		},
		Bedrock: {
			"us.anthropic.claude-opus-5-5-v1:0":      "claude-opus-5.5 0.05 512 cachePoint binds alternates",
			"anthropic.claude-3-haiku-20240307-v1:0": "claude-haiku-3 0.1 2048 alternates forgets",
			"us.amazon.nova-pro-v1:0":                "amazon.nova 0.25 1024 cachePoint alternates",
			"meta.llama3-3-70b-instruct-v1:0":        "llama 0.1 1024 alternates strict",
			"mistral.mistral-large-2407-v1:0":        "mistral 0.1 1024 alternates strict",
			"mistral.mistral-large-3-675b-instruct":  "mistral 0.1 1024 alternates",
			"minimax.minimax-m2.5":                   "minimax-2.5 0.1 1024 alternates forgets",
		},
		OpenAIResponses: {
			"o3":                     "o3 0.25 1024 system forgets",
			"openai-gpt-5-mini":      "gpt-5 0.1 1024 system forgets",
			"gpt-5.5-2026-04-23":     "gpt-5.5 0.1 1024 system forgets switch",
			"databricks-gpt-5-6-sol": "gpt-5.6 0.1 1024 binds system",
			"us.openai.gpt-5.6-sol":  "gpt-5.6 0.1 1024 binds system",
			"system.ai.gpt-6-2-sol":  "gpt-6.2 0.05 1024 binds system",
			"daybreak-blue-latest":   "0.1 4096 forgets",
		},
		OpenAIChat: {
			"gpt-35-turbo":                "gpt-35 0.5 1024 system",
			"gpt-4o":                      "gpt-4 0.5 1024 system",
			"gpt-4-1106-preview":          "gpt-4 0.5 1024 system",
			"gpt-4.1-mini":                "gpt-4.1 0.25 1024 system",
			"gpt-5.6":                     "gpt-5.6 0.1 1024 prompt_cache_breakpoint system",
			"claude-4.5-sonnet":           "claude-sonnet-4.5 0.1 1024 cache_control forgets",
			"anthropic-claude-3.7-sonnet": "claude-sonnet-3.7 0.1 1024 cache_control forgets",
			"anthropic/claude-opus-5.5":   "claude-opus-5.5 0.05 512 cache_control binds",
			"google/gemini-3.8-flash":     "gemini-3.8 0.1 4096",
			"databricks-gemini-3-1-pro":   "gemini-3.1 0.1 4096",
			"Qwen/Qwen3-32B":              "qwen-3 0.1 1024 system forgets",
			"qwen3-8b":                    "qwen-3 0.1 1024 system forgets small",
			"qwen3-0p6b":                  "qwen-3 0.1 1024 system forgets small",
			"qwen3-1p7b":                  "qwen-3 0.1 1024 system forgets small",
			"qwen3-30b-a3b":               "qwen-3 0.1 1024 system forgets",
			"qwen3-8-27b":                 "qwen-3.8 0.1 1024",
			"qwen3.5:9b":                  "qwen-3.5 0.1 1024 forgets small truncates",
			"qwen/qwen3.6-plus":           "qwen-3.6 0.1 1024 cache_control forgets",
			"qwen3p6-plus":                "qwen-3.6 0.1 1024 forgets",
			"qwen3p7-plus":                "qwen-3.7 0.1 1024",
			"qwen3-6-plus:variant1":       "qwen-3.6 0.1 1024 forgets",
			"glm-4p7":                     "glm-4.7 0.186 1024 system forgets",
			"glm-4-7-251222":              "glm-4.7 0.186 1024 system forgets",
			"zai-glm-5-3":                 "glm-5.3 0.186 1024 system forgets",
			"z-ai/glm-4.6:free":           "glm-4.6 0.186 1024",
			"minimax-m2p7":                "minimax-2.7 0.1 1024 forgets",
			"kimi-k2.6":                   "kimi-2.6 0.17 1024 forgets",
			"grok-4.7":                    "grok-4.7 0.25 1024",
			"deepseek-v4-flash":           "deepseek 0.02 1024",
			"deepseek-v4-pro":             "deepseek 0.033 1024",
			"google/gemma-3-27b-it":       "gemma-3 0.1 1024 alternates",
			"gemma4:31b":                  "gemma-4 0.1 1024 forgets truncates",
			"llama3.3":                    "llama 0.1 1024 truncates",
			"SmolLM2-1.7B-Instruct":       "smollm 0.1 1024 small",
			"mistral-large-4":             "mistral 0.1 1024",
			"mistral-medium-2508":         "mistral 0.1 1024",
			"mistral-large-2411":          "mistral 0.1 1024 alternates strict",
			"Mistral-7B-Instruct-v0.3":    "mistral 0.1 1024 alternates strict small",
			"mistralai/Mixtral-8x7B":      "mistral 0.1 1024 alternates strict",
		},
		Gemini: {
			"gemini-2.5-flash":    "gemini-2.5 0.1 2048",
			"gemini-4-pro":        "gemini-4 0.05 4096",
			"gemini-flash-latest": "gemini 0.1 4096",
		},
	} {
		for name, want := range names {
			if got := describe(modelOf(provider, name)); got != want {
				t.Errorf("%s on %s: got %q, want %q", name, provider, got, want)
			}
		}
	}
}

func TestTheCountsOfOurOwnTexts(t *testing.T) {
	var r reader
	const keyframe = "a=1\n"
	for name, counts := range map[string][2]int{
		"legendTokens":      {legendTokens, r.count([]byte(legend))},
		"briefLegendTokens": {briefLegendTokens, r.count([]byte(briefLegend))},
		"supersedingTokens": {supersedingTokens, r.count([]byte(keyframe+supersedingPane)) - r.count([]byte(keyframe))},
	} {
		if counts[0] != counts[1] {
			t.Errorf("%s is %d, and should be %d", name, counts[0], counts[1])
		}
	}
}
