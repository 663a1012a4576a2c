// Reads messages in every provider's shape.
import { InputError } from "./errors.js";
import type { Provider } from "./models.js";

const MESSAGES_THAT_SHOW_THE_SHAPE = 8;
const ANTHROPIC_PART = /^(thinking|redacted_thinking|tool_result)$|tool_use$/;
const NO_PARTS: readonly unknown[] = [];

/** A message, item or content part, in any provider's shape. */
export interface Item {
  [field: string]: unknown;
  providerOptions?: { anthropic?: { type?: unknown; clearAt?: unknown } | null } | null;
}

/** A frame as a message. OpenAI's Chat and Responses APIs, Anthropic and the AI SDK all take it. */
export interface FrameMessage {
  role: "user";
  content: string;
}

export function isItem(value: unknown): value is Item {
  return typeof value === "object" && value !== null;
}

/** Returns `value.a.b` for the path a, b, or undefined if any step is missing. */
export function at(value: unknown, ...path: string[]): unknown {
  for (const name of path) value = isItem(value) ? value[name] : undefined;
  return value;
}

export function listOf(value: unknown): readonly unknown[] {
  return Array.isArray(value) ? value : NO_PARTS;
}

export function itemsOf(list: unknown): Item[] {
  return listOf(list).filter(isItem);
}

/** Gemini's messages have `parts` where the others have `content`. */
export function contentField(message: Item): "content" | "parts" {
  return message.content == null && Array.isArray(message.parts) ? "parts" : "content";
}

export function partsOf(message: unknown): Item[] {
  return isItem(message) ? itemsOf(message[contentField(message)]) : [];
}

/** Returns "user", "assistant", "system" (a developer message too), "tool", or "" if it is none of those. */
export function roleOf(message: unknown): string {
  if (!isItem(message)) return typeof message === "string" ? "user" : "";
  const { role } = message;
  if (role === "user" || role === "assistant" || role === "system" || role === "tool") return role;
  if (role === "human") return "user";
  if (role === "model" || role === "ai") return "assistant";
  if (role === "developer") return "system";
  if (role) return "";
  if (contentField(message) === "parts") return "user";
  return isResult(message) ? "tool" : "assistant";
}

export function isFromCaller(message: unknown): boolean {
  const role = roleOf(message);
  return role === "user" || role === "system";
}

/** Reports whether this is Anthropic's system message that lasts only until the next user message. */
export function clears(message: unknown): boolean {
  return isItem(message) && (message.clear_at ?? message.providerOptions?.anthropic?.clearAt) === "next_user_message";
}

export function requireArray(messages: unknown, place = "messages"): asserts messages is unknown[] {
  if (!Array.isArray(messages)) throw new InputError(place, "must be an array");
}

export function guessProvider(messages: readonly unknown[]): Provider {
  for (const message of itemsOf(messages.slice(-MESSAGES_THAT_SHOW_THE_SHAPE)).reverse()) {
    if (contentField(message) === "parts") return "gemini";
    const [first] = listOf(message.content);
    if (isItem(first) && first.type == null) return "bedrock";
    if (message.clear_at != null || partsOf(message).some((part) => ANTHROPIC_PART.test(typeOf(part)))) {
      return "anthropic";
    }
  }
  return "openai-chat";
}

export function hasToolResult(message: unknown): boolean {
  return isItem(message) && (message.role === "tool" || isResult(message) || partsOf(message).some(isResult));
}

export function hasReasoning(message: unknown): boolean {
  if (!isItem(message)) return false;
  const { reasoning_content, reasoning, content } = message;
  return (
    [reasoning_content, reasoning].some((text) => typeof text === "string" && text !== "") ||
    (roleOf(message) === "assistant" && typeof content === "string" && content.includes("<think>")) ||
    [message, ...partsOf(message)].some(
      (item) =>
        ["reasoning", "thinking"].includes(typeOf(item)) || item.reasoningContent != null || item.thought === true,
    )
  );
}

export function hasSignedThinking(message: unknown): boolean {
  return partsOf(message).some(
    ({ type, signature, reasoningContent }) =>
      (type === "thinking" && Boolean(signature)) ||
      type === "redacted_thinking" ||
      Boolean(at(reasoningContent, "reasoningText", "signature") ?? at(reasoningContent, "redactedContent")),
  );
}

/** Reports whether a tool that the provider runs has been called in these messages, and has no result. */
export function hasPendingServerCall(messages: readonly unknown[], provider: Provider): boolean {
  const parts = messages.flatMap(partsOf);
  const results = new Set(parts.map(resultId));
  return parts.some((part) =>
    isServerCall(part)
      ? !results.has(part.id)
      : provider === "anthropic" && part.type === "tool-call" && part.providerExecuted && !results.has(part.toolCallId),
  );
}

/** Throws if a message put after these would come between a tool call and its result. */
export function refuseOpenToolCall(messages: readonly unknown[], place = "messages"): void {
  const results = new Set<unknown>();
  // Gemini's results have only a name, and each answers one call.
  const names: unknown[] = [];
  for (let i = messages.length - 1; i >= 0; i--) {
    const message = messages[i];
    if (isFromCaller(message) && !hasToolResult(message)) return;
    if (!isItem(message)) continue;
    const items = [message, ...partsOf(message)];
    for (const item of items) {
      results.add(resultId(item));
      if (functionResponse(item)) names.push(at(functionResponse(item), "name"));
    }
    const ids = [...itemsOf(message.tool_calls).map(({ id }) => id), ...items.map(callId)];
    const calls = itemsOf(items.map((item) => item.functionCall ?? item.function_call).slice(1));
    if (ids.some((id) => id != null && !results.has(id)) || !calls.every(({ name }) => takeOut(names, name))) {
      throw new InputError(`${place}[${i}]`, "a tool call has no result yet; add its result before the frame");
    }
  }
}

function takeOut(list: unknown[], member: unknown): boolean {
  const position = list.lastIndexOf(member);
  return position >= 0 && list.splice(position, 1).length > 0;
}

function typeOf({ type }: Item): string {
  return typeof type === "string" ? type : "";
}

function isServerCall({ type }: Item): boolean {
  return type === "server_tool_use" || type === "mcp_tool_use";
}

function isResult(item: Item): boolean {
  return (resultId(item) ?? functionResponse(item)) != null;
}

function functionResponse(item: Item): unknown {
  return item.functionResponse ?? item.function_response;
}

function callId(item: Item): unknown {
  const type = typeOf(item);
  if (type.endsWith("tool_use")) return isServerCall(item) ? undefined : item.id;
  if (type.endsWith("_call")) return item.call_id;
  return type === "tool-call" && !item.providerExecuted ? item.toolCallId : at(item.toolUse, "toolUseId");
}

function resultId(item: Item): unknown {
  const type = typeOf(item);
  if (type === "tool-result") return item.toolCallId;
  if (type === "mcp_approval_response") return item.approval_request_id;
  if (type.endsWith("_output")) return item.call_id ?? item.id;
  return item.tool_call_id ?? item.tool_use_id ?? at(item.toolResult, "toolUseId");
}
