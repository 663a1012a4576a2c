// Reads what a provider says of a prompt, to notice a cache that is not hit and history that was dropped.
import { InputError } from "./errors.js";
import { at, isItem } from "./messages.js";
import type { Provider } from "./models.js";
import type { Warnings } from "./warnings.js";

/** A prompt this long can be cached by every model that has a cache. */
const CACHEABLE_TOKENS = 4096;
const COLD_TURNS_BEFORE_WARNING = 4;
/** Half of the least context that Ollama has had by default. */
const SHORTEST_WINDOW = 1024;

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

/** What a request held. */
export interface Sent {
  provider: Provider;
  /** Of the frames that the model needs, as far as this process has counted them. */
  tokens: number;
  messages: number;
  hasNewKeyframe: boolean;
}

/** Watches the usage of one conversation's requests. */
export class UsageWatch {
  /** A usage has shown that the provider drops history and leaves no sign. */
  truncated = false;
  /** The keyframe may soon be among the oldest messages, which a server such as Ollama drops unseen. */
  needsKeyframe = false;
  #coldTurns = 0;
  #promptAtKeyframe = 0;
  #last = { prompt: 0, messages: 0 };

  constructor(private readonly warnings: Warnings) {}

  observe({ prompt, cached }: Usage, sent: Sent): void {
    if (prompt <= 0) return;
    if (sent.provider === "openai-chat") this.#followWindow({ prompt, cached }, sent);
    if (prompt < sent.tokens / 2) {
      this.truncated = true;
      this.warnings.once("shortPrompt");
    }
    this.#coldTurns = prompt >= CACHEABLE_TOKENS && cached === 0 ? this.#coldTurns + 1 : 0;
    if (this.#coldTurns >= COLD_TURNS_BEFORE_WARNING) this.warnings.once("coldCache");
  }

  /**
   * Nothing tells the size of the context, but it is no less than a prompt that was read. So the keyframe is
   * renewed before it has sunk halfway, and whenever a longer history gives no longer a prompt.
   */
  #followWindow({ prompt, cached }: Usage, { messages, hasNewKeyframe }: Sent): void {
    if (hasNewKeyframe || this.#promptAtKeyframe === 0) this.#promptAtKeyframe = prompt;
    const isFull = messages > this.#last.messages && prompt <= this.#last.prompt;
    // A cut changes the start of the prompt, so a read from the cache is taken to show that there is none.
    const mayCut = cached === 0 && prompt >= SHORTEST_WINDOW;
    this.needsKeyframe = !hasNewKeyframe && mayCut && (isFull || prompt >= 2 * this.#promptAtKeyframe);
    this.#last = { prompt, messages };
  }
}
