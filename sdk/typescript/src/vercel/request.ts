// Gives the options of an AI SDK model call what `prepare` gives a provider's own request.
import { addLegend } from "../legend.js";
import { markExplicitly, markWithinLimit } from "../markers.js";
import { listOf } from "../messages.js";
import type { Target } from "../placing.js";
import { ANTHROPIC, BEDROCK, OPENAI } from "./dialects.js";
import { forProvider, isWoven, type Message } from "./weave.js";

/** The options of `doGenerate` and `doStream`, as far as the adapter reads them. */
export interface Call {
  prompt: Message[];
  tools?: unknown[] | undefined;
  providerOptions?: Partial<Record<string, Record<string, unknown>>> | undefined;
}

export interface Finishing {
  target: Target;
  legend: string;
  mayBeTransient: boolean;
  keepReasoning: boolean;
}

/** Returns a copy of the call with the legend and the cache markers, and with roles that alternate if they must. */
export function finish(call: Call, { target, legend, mayBeTransient, keepReasoning }: Finishing): Call {
  const { provider, traits, keepsHistory } = target;
  const messages = call.prompt.map(forProvider);
  const providerOptions = { ...call.providerOptions };
  addLegend("openai-chat", {}, messages, legend);
  const transientAt = messages.findLastIndex((message) => message.providerOptions?.kernelframe?.transient);
  const prefilled = target.prefill && messages.at(-1)?.role === "assistant";
  const keptEnd = transientAt >= 0 ? transientAt : messages.length - (prefilled ? 1 : 0);
  const prompt = { messages, systemEnd: messages.findIndex(({ role }) => role !== "system"), keptEnd };

  if (provider === "anthropic") {
    const { cacheControl: automatic, ...rest } = providerOptions.anthropic ?? {};
    const onTools = listOf(call.tools).flatMap(ANTHROPIC.markersOn);
    const transient = transientAt >= 0;
    markWithinLimit(prompt, ANTHROPIC, { marker: { type: "ephemeral" }, onTools, automatic, transient });
    if (transient && automatic) providerOptions.anthropic = rest;
  } else if (provider === "bedrock") {
    if (traits.has("cache_points")) markWithinLimit(prompt, BEDROCK, { marker: { type: "default" }, onTools: [] });
  } else if (traits.has("breakpoints") && mayBeTransient && !keepsHistory) {
    const promptCacheOptions = { ...(providerOptions.openai?.promptCacheOptions as object), mode: "explicit" };
    providerOptions.openai = { ...providerOptions.openai, promptCacheOptions };
    markExplicitly(prompt, OPENAI);
  }
  if (keepReasoning && messages.some((message, i) => isWoven(message) && messages[i - 1]?.role === "tool")) {
    // Azure's provider reads the options under its own name, if there are any.
    const name = providerOptions.azure ? "azure" : "openai";
    providerOptions[name] = { ...providerOptions[name], reasoningContext: "all_turns" };
  }
  // Bedrock's provider joins messages itself, and keeps a cache point ahead of a transient frame.
  const joins = traits.has("alternates") && provider !== "bedrock";
  return { ...call, providerOptions, prompt: joins ? joinFrames(messages) : messages };
}

function joinFrames(messages: readonly Message[]): Message[] {
  const joined: Message[] = [];
  for (const message of messages) {
    const before = joined.at(-1);
    if (isWoven(message) && message.role === "user" && before?.role === "user") {
      joined[joined.length - 1] = {
        ...before,
        content: [before.content, message.content].flat() as Message["content"],
      };
    } else joined.push(message);
  }
  return joined;
}
