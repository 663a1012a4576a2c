// Writes an AI SDK prompt as its provider will, as far as the server reads it, and notes where each piece came from.
import type { Item } from "../json.js";
import type { Provider } from "../turn.js";
import { type Holder, type Message, optionOf, type Part, partsOf, signatureOf } from "./message.js";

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

/** Returns the list and, where the API has it apart, the system prompt. */
export function toWire(provider: Provider, messages: readonly Message[]): { entries: Entry[]; system: Entry } {
  const entries: Entry[] = [];
  const system: Entry = { wire: { content: [] }, sources: [] };
  for (const message of messages) {
    const { role } = message;
    const sources: Source[] = typeof message.content === "string" ? [{ message }] : [];
    for (const part of partsOf(message)) if (!part.type.startsWith("tool-approval")) sources.push({ message, part });
    if (sources.length === 0) continue;

    if (provider === "openai-chat") entries.push(...chatEntries(role, sources));
    else if (provider === "openai-responses") {
      if (role === "user" || role === "system")
        entries.push({ wire: { role, content: sources.map((source) => openAiBlock(source, "input_text")) }, sources });
      else for (const source of sources) entries.push({ wire: responsesItem(source), sources: [source] });
    } else {
      const wireRole = role === "tool" ? "user" : role === "assistant" && provider === "gemini" ? "model" : role;
      const field = provider === "gemini" ? "parts" : "content";
      let entry = role === "system" && entries.length === 0 ? system : entries.at(-1);
      // The SDK's provider for Bedrock joins the messages of one role.
      if (entry !== system && (provider !== "bedrock" || entry?.wire.role !== wireRole)) entry = undefined;
      if (!entry)
        entries.push(
          (entry = { wire: { role: wireRole, [field]: [], clear_at: optionOf(message, "clearAt") }, sources: [] }),
        );
      for (const source of sources) addBlock(provider, entry, (entry.wire[field] ??= []) as Item[], source);
    }
  }
  return { entries, system };
}

function addBlock(provider: Provider, { sources }: Entry, blocks: Item[], source: Source): void {
  blocks.push(
    provider === "anthropic"
      ? anthropicBlock(source)
      : provider === "bedrock"
        ? bedrockBlock(source)
        : geminiBlock(source),
  );
  sources.push(source);
  const point = provider === "bedrock" && markerOf(source, cachePoint);
  if (!point) return;
  blocks.push({ cachePoint: point });
  sources.push(source);
}
