package outgoing

import (
	"github.com/kernelframe/kernelframe/client/internal/models"
	"github.com/kernelframe/kernelframe/client/internal/wire"
)

// ReadUsage returns all of a prompt's tokens, and those of them that were read from the cache.
func ReadUsage(provider string, usage wire.Value) (prompt, cached int) {
	count := func(path ...string) int {
		value := usage
		for _, name := range path {
			value = value.Get(name)
		}
		if number, ok := value.Form().(float64); ok {
			return int(number)
		}
		number, _ := value.Form().(int)
		return number
	}
	switch provider {
	case models.Anthropic:
		cached = count("cache_read_input_tokens")
		return count("input_tokens") + cached + count("cache_creation_input_tokens"), cached
	case models.Bedrock:
		cached = count("cacheReadInputTokens")
		return count("inputTokens") + cached + count("cacheWriteInputTokens"), cached
	case models.Gemini:
		return count("promptTokenCount"), count("cachedContentTokenCount")
	case models.OpenAIResponses:
		return count("input_tokens"), count("input_tokens_details", "cached_tokens")
	}
	return count("prompt_tokens"), count("prompt_tokens_details", "cached_tokens")
}
