// Turns a provider's request into the one to send: with the legend, the frame and the cache markers.
import type { Conversation, FrameOptions, Placement } from "./conversation.js";
import { ANTHROPIC, BEDROCK, cacheControlsIn, OPENAI_CHAT } from "./dialects.js";
import { InputError } from "./errors.js";
import type { Frame } from "./frame.js";
import { textsOf } from "./holding.js";
import { addLegend } from "./legend.js";
import { markExplicitly, markWithinLimit } from "./markers.js";
import { at, clears, isItem, type Item, listOf, refuseOpenToolCall, requireArray, roleOf } from "./messages.js";
import type { Provider } from "./models.js";
import {
  canClear,
  insertUserText,
  needsOpener,
  OPENER,
  type PlacingOptions,
  readDropsReasoning,
  systemMessage,
  type Target,
  targetOf,
} from "./placing.js";
import type { State } from "./request.js";
import { isOnlyFrame } from "./transient.js";
import { readUsage } from "./usage.js";

const CLEAR_AT_BETA = "mid-conversation-system-clear-at-2026-08-21";
const HISTORY_FIELDS: Partial<Record<Provider, string>> = { "openai-responses": "input", gemini: "contents" };

export interface PrepareOptions extends FrameOptions, PlacingOptions {
  provider: Provider;
  /** The model's name, if the request has an alias or a deployment's name in its place. */
  model?: string | undefined;
}

/** What `prepare` returns. */
export interface Turn<Request> {
  /** A copy of the request to send, with the legend, the frame and the cache markers. Do not store it. */
  readonly request: Request;
  /** The second argument for Anthropic's SDK. With `allowSystem` it may hold a header that the request needs. */
  readonly options: { headers?: Record<string, string> };
  readonly frame: Frame;
  /** The frame had no safe place, and `allowStale` let the request go without it. */
  readonly stale: boolean;
  /** Takes the response's usage, to notice history that the provider dropped or a cache that is not hit. */
  observe(usage: object | null | undefined): void;
}

/** @internal */
export async function prepare<Request extends object>(
  conversation: Conversation,
  state: State,
  request: Request,
  options: PrepareOptions,
): Promise<Turn<Request>> {
  if (!isItem(request)) throw new InputError("request", "must be an object");
  if (!isItem(options)) throw new InputError("options", "must name the provider");
  const sent: Item = { ...request };
  const target = readTarget(sent, options);
  const field = HISTORY_FIELDS[target.provider] ?? "messages";
  const history = sent[field];
  requireArray(history, `request.${field}`);
  refuseOpenToolCall(history, `request.${field}`);
  const given = history.slice();
  const kept = withoutUnanswered(given);

  const placement = await conversation.place(state, kept, target, options);
  const { frame, outcome } = placement;
  if (history.length !== given.length || given.some((message, i) => message !== history[i])) {
    throw new InputError(`request.${field}`, "was changed while prepare waited for the frame");
  }
  const { keptEnd, transientAt } = keep(kept, placement, target);
  history.length = kept.length;
  for (let i = 0; i < kept.length; i++) if (history[i] !== kept[i]) history[i] = kept[i];

  // From here on the list is the copy to send. The legend may add a message at its start.
  let messages = kept;
  const lengthBefore = messages.length;
  addLegend(target.provider, sent, messages, conversation.host.legend);
  const shift = messages.length - lengthBefore;
  messages = withMarkers(sent, messages, keptEnd + shift, placement, target);
  if (transientAt !== undefined) {
    if (outcome === "user") insertUserText(messages, transientAt + shift, frame.text, target);
    else messages.splice(transientAt + shift, 0, systemMessage(frame.text, target));
  }
  sent[field] = messages;

  return {
    request: sent as Request,
    options: target.provider === "anthropic" && messages.some(clears) ? askForBeta(sent) : {},
    frame,
    stale: outcome === "unplaced",
    observe(usage) {
      conversation.usage.observe(readUsage(target.provider, usage), placement.sent);
    },
  };
}

function readTarget(request: Item, options: PrepareOptions): Target {
  const bodies = [request, request.extra_body];
  const dropsReasoning = readDropsReasoning(at(request.reasoning, "context"), bodies);
  const model = options.model ?? request.model ?? request.modelId;
  const target = targetOf(options.provider, model, options, dropsReasoning);
  target.prefill = options.prefill === true || bodies.some((body) => at(body, "continue_final_message") === true);
  target.keepsHistory = Boolean(request.previous_response_id) || Boolean(request.conversation);
  target.truncates = request.truncation === "auto";
  target.clearing = canClear(target);
  return target;
}

/** Copies the history, less the `clear_at` frames of a call that failed. No reply was built on them. */
function withoutUnanswered(history: readonly unknown[]): unknown[] {
  const answered = history.findLastIndex((message) => roleOf(message) !== "system") + 1;
  const isFrame = (message: unknown) =>
    clears(message) && textsOf(message).length === 1 && isOnlyFrame(textsOf(message)[0]);
  return history.slice(0, answered).concat(history.slice(answered).filter((message) => !isFrame(message)));
}

/** Adds to the history what stays in it. Returns where the part worth caching ends, and where a transient frame goes. */
function keep(history: unknown[], placement: Placement, target: Target): { keptEnd: number; transientAt?: number } {
  const { frame, outcome, place } = placement;
  let { index, end } = place;
  if (outcome === "held" || outcome === "unplaced") return { keptEnd: end };
  if (!place.obstacle && !target.keepsHistory && needsOpener(frame, history, place)) {
    index = insertUserText(history, index, OPENER, target);
    end += index - place.index;
  }
  if (outcome === "cleared") {
    history.splice(end, 0, { role: "system", content: frame.text, clear_at: "next_user_message" });
    return { keptEnd: end };
  }
  const position = outcome === "user" ? index : end;
  if (frame.transient) return { keptEnd: position, transientAt: position };
  if (outcome === "user") return { keptEnd: insertUserText(history, index, frame.text, target) };
  history.splice(end, 0, systemMessage(frame.text, target));
  return { keptEnd: end + 1 };
}

function withMarkers(
  sent: Item,
  messages: unknown[],
  keptEnd: number,
  placement: Placement,
  target: Target,
): unknown[] {
  const { provider, traits } = target;
  if (provider === "openai-chat" || provider === "openai-responses") {
    if (!traits.has("breakpoints") || !placement.mayBeTransient || target.keepsHistory) return messages;
    sent.prompt_cache_options = { ...(sent.prompt_cache_options as object), mode: "explicit" };
    const prompt = { messages, systemEnd: roleOf(messages[0]) === "system" ? 1 : 0, keptEnd };
    markExplicitly(prompt, OPENAI_CHAT);
    return messages;
  }
  if (provider === "gemini" || (provider === "bedrock" && !traits.has("cache_points"))) return messages;

  const system: unknown[] = [{ role: "system", content: sent.system }];
  const prompt = { messages: system.concat(messages), systemEnd: 1, keptEnd: keptEnd + 1 };
  if (provider === "anthropic") {
    const { transient } = placement.frame;
    const onTools = listOf(sent.tools).flatMap(cacheControlsIn);
    markWithinLimit(prompt, ANTHROPIC, {
      marker: { type: "ephemeral" },
      onTools,
      automatic: sent.cache_control,
      transient,
    });
    if (transient) delete sent.cache_control;
  } else {
    const onTools = listOf(at(sent.toolConfig, "tools")).filter((tool) => at(tool, "cachePoint"));
    markWithinLimit(prompt, BEDROCK, { marker: { type: "default" }, onTools });
  }
  sent.system = at(prompt.messages.shift(), "content");
  return prompt.messages;
}

/** Only the SDK's beta client knows `betas`, so a request without that list gets a header. */
function askForBeta(sent: Item): Turn<unknown>["options"] {
  if (!Array.isArray(sent.betas)) return { headers: { "anthropic-beta": CLEAR_AT_BETA } };
  sent.betas = [...new Set([...listOf(sent.betas), CLEAR_AT_BETA])];
  return {};
}
