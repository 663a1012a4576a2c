// Reads what a provider says of a prompt, to notice a cache that is not hit and history that was dropped.
import { InputError } from "./errors.js";
import { at, isItem } from "./messages.js";
import type { Provider } from "./models.js";

/** Token counts of one request. */
export interface Usage {
  /** The whole prompt, cached or not. */
  prompt: number;
  /** The part of it that was read from the cache. */
  cached: number;
}

/** The fields that add up to the prompt, and the path to the cached count. */
const FIELDS: Record<Provider, { prompt: string[]; cached: string[] }> = {
  anthropic: {
    prompt: ["input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"],
    cached: ["cache_read_input_tokens"],
  },
  bedrock: {
    prompt: ["inputTokens", "cacheReadInputTokens", "cacheWriteInputTokens"],
    cached: ["cacheReadInputTokens"],
  },
  gemini: { prompt: ["promptTokenCount"], cached: ["cachedContentTokenCount"] },
  "openai-chat": { prompt: ["prompt_tokens"], cached: ["prompt_tokens_details", "cached_tokens"] },
  "openai-responses": { prompt: ["input_tokens"], cached: ["input_tokens_details", "cached_tokens"] },
};

export function readUsage(provider: Provider, usage: unknown): Usage {
  if (usage != null && !isItem(usage)) throw new InputError("usage", "must be the usage of the provider's response");
  const { prompt, cached } = FIELDS[provider];
  return { prompt: prompt.reduce((sum, name) => sum + countAt(usage, name), 0), cached: countAt(usage, ...cached) };
}

export function countAt(usage: unknown, ...path: string[]): number {
  const count = at(usage, ...path);
  return typeof count === "number" ? count : 0;
}
