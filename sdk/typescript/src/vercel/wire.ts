// Writes an AI SDK prompt as its provider will, as far as the server reads it, and notes where each piece came from.
import type { Item } from "../json.js";
import type { Provider } from "../turn.js";
import { type Holder, type Message, optionOf, type Part, signatureOf } from "./message.js";

/** What one block on the wire was made from: a part of a message, or a message that is only a text. */
export interface Source {
  message: Message;
  part?: Part | undefined;
}

/** One member of the provider's list. `sources` has an entry for each of its blocks. */
export interface Entry {
  wire: Item;
  sources: Source[];
}

const cacheControl = (holder: Holder) => optionOf(holder, "cacheControl") ?? optionOf(holder, "cache_control");
const cachePoint = (holder: Holder) => optionOf(holder, "cachePoint");
const breakpoint = (holder: Holder) => optionOf(holder, "promptCacheBreakpoint");

export const isMarked = (holder: Holder) => Boolean(cacheControl(holder) ?? cachePoint(holder));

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

const typeOf = ({ part }: Source) => part?.type ?? "text";

function anthropicBlock(source: Source): Item {
  const { message, part = { type: "text" } } = source;
  const { type, toolCallId: id, toolName: name, input } = part;
  const [text, cache_control] = [textOf(source), markerOf(source, cacheControl)];
  if (type === "reasoning") return { type: "thinking", thinking: text, signature: signatureOf(part) };
  if (optionOf(part, "type") === "compaction") return { type: "compaction", content: text, cache_control };
  if (type === "tool-call")
    return { type: part.providerExecuted ? "server_tool_use" : "tool_use", id, name, input, cache_control };
  if (type !== "tool-result") return { type: type === "text" ? type : "image", text, cache_control };
  return {
    type: message.role === "tool" ? "tool_result" : "web_search_tool_result",
    tool_use_id: id,
    content: text,
    cache_control,
  };
}

function bedrockBlock(source: Source): Item {
  const { part = { type: "text" } } = source;
  const { type, toolCallId: toolUseId, toolName: name, input } = part;
  const text = textOf(source);
  if (type === "reasoning") return { reasoningContent: { reasoningText: { text, signature: signatureOf(part) } } };
  if (type === "tool-call") return { toolUse: { toolUseId, name, input } };
  if (type === "tool-result") return { toolResult: { toolUseId, content: [{ text }] } };
  return type === "text" ? { text } : part.mediaType?.startsWith("image") ? { image: {} } : { document: {} };
}

function geminiBlock(source: Source): Item {
  const { type, toolName: name, input: args, providerExecuted } = source.part ?? { type: "text" };
  const text = textOf(source);
  if (type === "tool-call") return providerExecuted ? { executableCode: args } : { functionCall: { name, args } };
  if (type !== "tool-result")
    return text === undefined ? { inlineData: {} } : { text, thought: type === "reasoning" || undefined };
  return source.message.role === "tool"
    ? { functionResponse: { name, response: { text } } }
    : { codeExecutionResult: { output: text } };
}

function openAiBlock(source: Source, textType = "text"): Item {
  const text = textOf(source);
  const markers = {
    cache_control: markerOf(source, cacheControl),
    prompt_cache_breakpoint: markerOf(source, breakpoint),
  };
  return { type: text !== undefined ? textType : textType === "text" ? "image_url" : "input_image", text, ...markers };
}

function chatEntries(role: string, sources: Source[]): Entry[] {
  if (role === "tool") {
    return sources.map((source) => ({
      wire: { role, tool_call_id: source.part?.toolCallId, content: [openAiBlock(source)] },
      sources: [source],
    }));
  }
  const ofType = (type: string) => sources.filter((source) => typeOf(source) === type);
  const said = role === "assistant" ? ofType("text") : sources;
  const wire: Item = { role, content: said.map((source) => openAiBlock(source)) };
  if (said.length < sources.length) {
    const calls = ofType("tool-call").flatMap(({ part }) => (part && !part.providerExecuted ? part : []));
    wire.reasoning_content = ofType("reasoning").map(textOf).join("");
    wire.tool_calls = calls.map(({ toolCallId: id, toolName: name, input }) => ({
      id,
      type: "function",
      function: { name, arguments: JSON.stringify(input) },
    }));
  }
  return [{ wire, sources: said.length > 0 ? said : sources }];
}

function responsesItem(source: Source): Item {
  const { message, part = { type: "text" } } = source;
  const { type, toolCallId: call_id, toolName: name } = part;
  if (message.role === "tool")
    return { type: "function_call_output", call_id, output: [openAiBlock(source, "input_text")] };
  if (part.kind === "openai.compaction") return { type: "compaction", encrypted_content: "-" };
  if (type === "reasoning")
    return { type, id: optionOf(part, "itemId"), summary: [{ type: "summary_text", text: part.text }] };
  if (type === "text") return { role: "assistant", content: [openAiBlock(source, "output_text")] };
  if (type === "tool-call" && !part.providerExecuted)
    return { type: "function_call", call_id, name, arguments: JSON.stringify(part.input) };
  return { type: "web_search_call", status: "completed", results: textOf(source) };
}

/** Returns how many messages at the start are the system prompt, if the API has that apart from its list. */
export function systemLength(provider: Provider, messages: readonly Message[]): number {
  let length = 0;
  while (!provider.startsWith("openai") && messages[length]?.role === "system") length++;
  return length;
}

/** A group is one message, except that the SDK's provider for Bedrock joins the messages of one side. */
export function endOfGroup(provider: Provider, messages: readonly Message[], start: number): number {
  const sideAt = (index: number) => messages[index]?.role.replace("tool", "user");
  let end = start + 1;
  while (provider === "bedrock" && sideAt(end) === sideAt(start)) end++;
  return end;
}

/** Returns what a group of messages, or the system prompt, becomes on the wire. */
export function toEntries(provider: Provider, group: readonly Message[]): Entry[] {
  const sources = group.flatMap((message): Source[] =>
    typeof message.content === "string"
      ? [{ message }]
      : message.content.flatMap((part) => (part.type.startsWith("tool-approval") ? [] : { message, part })),
  );
  const [first] = group;
  if (!first || sources.length === 0) return [];
  if (provider === "openai-chat") return chatEntries(first.role, sources);
  if (provider === "openai-responses" && (first.role === "assistant" || first.role === "tool")) {
    return sources.map((source) => ({ wire: responsesItem(source), sources: [source] }));
  }
  const role = first.role.replace("tool", "user");
  if (provider === "gemini") {
    return [{ wire: { role: role.replace("assistant", "model"), parts: sources.map(geminiBlock) }, sources }];
  }
  if (provider === "bedrock") {
    const blocks = sources.map((source) => {
      const point = markerOf(source, cachePoint);
      return point ? [bedrockBlock(source), { cachePoint: point }] : [bedrockBlock(source)];
    });
    return [
      {
        wire: { role, content: blocks.flat() },
        sources: sources.flatMap((source, i) => blocks[i]?.map(() => source) ?? []),
      },
    ];
  }
  const content = sources.map((source) =>
    provider === "anthropic" ? anthropicBlock(source) : openAiBlock(source, "input_text"),
  );
  return [{ wire: { role, content, clear_at: optionOf(first, "clearAt") }, sources }];
}
