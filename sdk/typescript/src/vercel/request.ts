// Gives the options of an AI SDK model call what `prepare` gives a provider's own request.
import { addLegend } from "../legend.js";
import { type Dialect, markExplicitly, markWithinLimit } from "../markers.js";
import { at, clears, type Item, listOf } from "../messages.js";
import type { Target } from "../placing.js";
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
  return { ...call, providerOptions, prompt: traits.has("alternates") ? joinFrames(messages) : messages };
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

/** A marker is a provider option of a part. One on a message stands for its last part. */
function dialect(provider: string, names: [string, ...string[]], canCarry: Dialect["canCarry"]) {
  const blocks = (message: Item) => (typeof message.content === "string" ? [message] : listOf(message.content));
  const markersOn = (holder: unknown): unknown[] => {
    const options = (holder as Message | undefined)?.providerOptions?.[provider];
    return options ? names.flatMap((name) => options[name] ?? []) : [];
  };
  const withMarker = (holder: unknown, marker: object): Item => {
    const { providerOptions } = holder as Message;
    const marked = { ...providerOptions, [provider]: { ...providerOptions?.[provider], [names[0]]: marker } };
    return { ...(holder as object), providerOptions: marked };
  };
  return {
    blocks,
    canCarry,
    markersOn,
    markersAt(message: Item, block: number): unknown[] {
      const parts = blocks(message);
      const output = (parts[block] as Item | undefined)?.output;
      const inOutput = output ? [output, ...listOf(at(output, "value"))].flatMap(markersOn) : [];
      const own = markersOn(parts[block]);
      if (own.length > 0 || inOutput.length > 0) return own.concat(inOutput);
      return block === parts.length - 1 ? markersOn(message) : own;
    },
    mark(message: Item, block: number, marker: object): Item {
      if (typeof message.content === "string") return withMarker(message, marker);
      return { ...message, content: blocks(message).with(block, withMarker(blocks(message)[block], marker)) };
    },
  };
}

const ANTHROPIC = dialect(
  "anthropic",
  ["cacheControl", "cache_control"],
  ({ type, text, content }, message) =>
    !clears(message) && type !== "reasoning" && type !== "tool-approval-response" && (text ?? content) !== "",
);
const OPENAI = dialect("openai", ["promptCacheBreakpoint"], (_, { role }) => role !== "assistant");
