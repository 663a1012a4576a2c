// Writes an AI SDK prompt for the server, with one message for each message and one block for each part. The server
// reads Anthropic's blocks under any provider's name, so they serve for all.
import type { Item } from "../json.js";
import type { Translator } from "../snapshot.js";
import type { Provider } from "../turn.js";
import { type Holder, isWoven, type Message, optionOf, type Part, partsOf, signatureOf } from "./message.js";

/** What one block is made from: a part of a message, or a message that is only a text. */
export interface Source {
  message: Message;
  part?: Part | undefined;
}

/** No marker is ever put on an empty text. */
const UNMARKABLE = { type: "text", text: "" };

export function sourcesOf(message: Message): Source[] {
  return typeof message.content === "string" ? [{ message }] : message.content.map((part) => ({ message, part }));
}

/** Returns the caller's own cache marker, in the form that this provider takes. */
export function ownMarker(holder: Holder, provider: Provider): unknown {
  if (provider === "bedrock") return optionOf(holder, "cachePoint");
  return optionOf(holder, "cacheControl") ?? optionOf(holder, "cache_control");
}

/** A message's marker stands for its last part, and a tool's output may have one too. */
function markerOf({ message, part }: Source, read: (holder: Holder) => unknown): unknown {
  if (!part) return read(message);
  const { output } = part;
  const inOutput =
    output && [output, ...(output.type === "content" ? (output.value as Part[]) : [])].map(read).find(Boolean);
  return read(part) ?? inOutput ?? (part === message.content.at(-1) ? read(message) : undefined);
}

export function textOf({ message, part }: Source): string | undefined {
  if (!part) return message.content as string;
  if (!part.output) return part.text;
  const { type, value, reason = "" } = part.output;
  if (type === "content") return (value as Part[]).map(({ text }) => text).join("\n");
  return typeof value === "string" ? value : JSON.stringify(value ?? reason);
}

function contentOf(source: Source, provider: Provider): Item {
  const { part = { type: "text" } } = source;
  const { type, toolCallId: id, toolName: name, input } = part;
  const text = textOf(source);
  if (optionOf(part, "type") === "compaction") return { type: "compaction", content: text ?? "-" };
  switch (type) {
    case "text":
      return { type, text };
    case "reasoning": {
      const sendsSignature = provider === "anthropic" || provider === "bedrock";
      return { type: "thinking", thinking: text, signature: sendsSignature ? signatureOf(part) : undefined };
    }
    case "tool-call":
      // Only Anthropic leaves a call of its own pending.
      if (part.providerExecuted)
        return { type: provider === "anthropic" ? "server_tool_use" : "call", id, name, input };
      // In Chat Completions a call stands beside the content.
      if (provider === "openai-chat") return { ...UNMARKABLE, tool_call: { id, name, input } };
      return { type: "tool_use", id, name, input };
    case "tool-result":
      // In Chat Completions a marker needs the output's text, and the provider has its own words for a denial.
      if (provider === "openai-chat" && !(text && /(text|json)$/.test(part.output?.type ?? "")))
        return { ...UNMARKABLE, tool_use_id: id, content: text };
      return { type: "tool_result", tool_use_id: id, content: text };
    case "image":
    case "file":
      // Bedrock takes no cache point after a document.
      return provider === "bedrock" && !part.mediaType?.startsWith("image") ? { document: {} } : { image: {} };
    default:
      return part.kind === "openai.compaction" ? { type: "compaction", content: "-" } : UNMARKABLE;
  }
}

export function toBlock(source: Source, provider: Provider): Item {
  return {
    ...contentOf(source, provider),
    cache_control: markerOf(source, (holder) => ownMarker(holder, provider)),
    prompt_cache_breakpoint: markerOf(source, (holder) => optionOf(holder, "promptCacheBreakpoint")),
  };
}

function toWire(message: Message, provider: Provider): Item {
  const content = sourcesOf(message).map((source) => toBlock(source, provider));
  // In the Responses API, reasoning is an item of the list.
  const isItem = provider === "openai-responses" && content.some(({ type }) => type === "thinking");
  return {
    role: message.role,
    type: isItem ? "reasoning" : undefined,
    content,
    clear_at: optionOf(message, "clearAt"),
  };
}

export function translatorFor(provider: Provider): Translator {
  return { name: provider, translate: (message: Message) => toWire(message, provider), essenceOf };
}

/** A third of a long prompt may be frames, and each is made anew from its text at every step. */
function essenceOf(message: Message): unknown {
  const parts = partsOf(message);
  return parts.length === 1 && isWoven(message) ? parts[0]?.text : message;
}
