import { InputError } from "./errors.js";

/** A message, item or content part, in any provider's shape. */
export interface Item {
  [field: string]: unknown;
  providerOptions?: { anthropic?: { type?: unknown } | null } | null;
}

/** A frame as a message. OpenAI's Chat and Responses APIs, Anthropic and the AI SDK all take it. */
export interface FrameMessage {
  role: "user";
  content: string;
}

export function isItem(value: unknown): value is Item {
  return typeof value === "object" && value !== null;
}

export function isFromCaller({ role }: Item): boolean {
  return role === "user" || role === "system" || role === "developer";
}

export function requireArray(messages: unknown): void {
  if (!Array.isArray(messages)) throw new InputError("messages", "must be an array");
}

/** Throws if a message put after these would come between a tool call and its result. */
export function refuseOpenToolCall(messages: readonly unknown[]): void {
  let results: Set<unknown> | undefined;
  for (let i = messages.length - 1; i >= 0; i--) {
    const message = messages[i];
    if (typeof message === "string") return;
    if (!isItem(message)) continue;
    const items = [message, ...itemsOf(message.content)];
    const answers = items.map(resultId).filter((id) => id != null);
    if (answers.length === 0 && isFromCaller(message)) return;
    for (const id of answers) (results ??= new Set()).add(id);
    const calls = [...itemsOf(message.tool_calls).map(({ id }) => id), ...items.map(callId)];
    if (calls.some((id) => id != null && !results?.has(id))) {
      throw new InputError(`messages[${i}]`, "a tool call has no result yet; add its result before the frame");
    }
  }
}

function itemsOf(list: unknown): Item[] {
  return Array.isArray(list) ? list.filter(isItem) : [];
}

function callId(item: Item): unknown {
  if (typeof item.type !== "string") return undefined;
  if (item.type.endsWith("tool_use")) return item.id;
  if (item.type.endsWith("_call")) return item.call_id;
  return item.type === "tool-call" && !item.providerExecuted ? item.toolCallId : undefined;
}

function resultId(item: Item): unknown {
  if (item.type === "tool-result") return item.toolCallId;
  if (typeof item.type === "string" && item.type.endsWith("_output")) return item.call_id ?? item.id;
  return item.tool_call_id ?? item.tool_use_id;
}
