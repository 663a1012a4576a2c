package client

import (
	"github.com/kernelframe/kernelframe/client/internal/outgoing"
	"github.com/kernelframe/kernelframe/client/internal/wire"
)

const (
	cacheableTokens       = 4096 // every provider caches a prompt of this length
	uncachedBeforeWarning = 4    // the first of them had nothing to read
)

// Observe takes the usage of the response to this turn, as the provider's SDK gives it or as decoded JSON.
// If the provider cuts prompts short, or may be about to, keyframes follow. If its cache is not being
// hit, a warning says why that may be. A usage with no prompt tokens in it is ignored.
func (t *Turn[R]) Observe(usage any) {
	prompt, cached := outgoing.ReadUsage(string(t.provider), wire.Of(usage))
	if prompt == 0 {
		return
	}
	c := t.conversation
	warnings := c.link.client.warnings
	if 2*prompt < t.frameTokens {
		c.truncated.Store(true)
		warnings.once("short_prompt", "the provider read far fewer tokens than the frames alone have, so it drops messages unseen; "+
			"every frame is now a keyframe. Raise the model's context length (num_ctx in Ollama), or shorten the history")
	}
	if t.provider == OpenAIChat {
		c.window.observe(t.isDelta, t.messages, prompt, cached)
	}
	if cached > 0 || prompt < cacheableTokens {
		c.uncached.Store(0)
	} else if c.uncached.Add(1) == uncachedBeforeWarning {
		warnings.once("cache_missed", "several long prompts in a row read nothing from the provider's cache. Likely reasons: "+
			"the system prompt, the tools or earlier messages change between turns; turns are further apart than the cache lasts; "+
			"the request sent is not turn.Request; or this model or gateway has no cache, or does not report it")
	}
}
