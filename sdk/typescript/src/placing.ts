// Where a new frame may stand in the messages, and whether it is needed. The rules are in sdk/vectors.json.
import type { Obstacle } from "./errors.js";
import type { Frame } from "./frame.js";
import { afterOwnText } from "./lookalike.js";
import { DELTA_LEAD, kernelBlock, newestFrame, startsWithLead, textsOf } from "./holding.js";
import {
  at,
  clears,
  contentField,
  hasPendingServerCall,
  hasReasoning,
  hasSignedThinking,
  hasToolResult,
  isItem,
  listOf,
  roleOf,
} from "./messages.js";
import { type Provider, type Trait, traitsOf } from "./models.js";

/** The user's turn, where a transient frame would otherwise be all of it and leave two replies in a row. */
export const OPENER = "Continue.";

/** What the caller allows when a frame is placed. */
export interface PlacingOptions {
  /** The last message, if it is the assistant's, is the start of a reply for the model to go on with. */
  prefill?: boolean | undefined;
  /** A frame may be a system or developer message. State and panes then have the authority of your instructions. */
  allowSystem?: boolean | undefined;
  /** Where a frame has no safe place, go on without it. The model then sees only the frames that were kept. */
  allowStale?: boolean | undefined;
}

/** All that is known of where the messages will be sent. */
export interface Target extends PlacingOptions {
  provider: Provider;
  traits: ReadonlySet<Trait>;
  /** The model is not named, so the messages alone have to show what it needs. */
  unnamed: boolean;
  /** The provider holds earlier messages that the request does not show. */
  keepsHistory: boolean;
  /** The provider may drop messages and leave no sign. */
  truncates: boolean;
  /** A transient frame can be stored, as a system message that the provider clears. */
  clearing: boolean;
}

/** `dropsReasoning` is what the request says, if it overrides the model's default. */
export function targetOf(
  provider: Provider,
  model: unknown,
  { prefill, allowSystem, allowStale }: PlacingOptions,
  dropsReasoning?: boolean,
): Target {
  const traits = new Set(traitsOf(provider, model));
  const unnamed = !model;
  dropsReasoning ??= unnamed || undefined;
  if (provider === "gemini" || provider === "bedrock") traits.add("alternates").delete("system_turns");
  if (dropsReasoning) traits.add("drops_reasoning");
  if (dropsReasoning === false) traits.delete("drops_reasoning");
  return {
    provider,
    traits,
    unnamed,
    prefill,
    allowSystem: allowSystem === true,
    allowStale: allowStale === true,
    keepsHistory: false,
    truncates: false,
    clearing: false,
  };
}

export function canClear({ provider, traits, allowSystem = false }: Target): boolean {
  return allowSystem && provider === "anthropic" && traits.has("binds") && traits.has("clear_at");
}

/** Reads whether a request's own settings make a user message erase reasoning. */
export function readDropsReasoning(context: unknown, bodies: readonly unknown[]): boolean | undefined {
  if (context === "current_turn" || context === "all_turns") return context === "current_turn";
  const keeps = (item: unknown) => isItem(item) && (item.preserve_thinking === true || item.clear_thinking === false);
  return bodies.some((body) => isItem(body) && (keeps(body.chat_template_kwargs) || keeps(body.thinking)))
    ? false
    : undefined;
}

export interface Place {
  /** Where user text goes. */
  index: number;
  /** Where a system message goes: last, but for a prefill. */
  end: number;
  /** Why user text must not go at `index`, if it must not. */
  obstacle: Obstacle | undefined;
}

export function findPlace(messages: readonly unknown[], target: Target): Place {
  const last = messages.at(-1);
  const flagged = target.prefill === true || at(last, "prefix") === true || at(last, "partial") === true;
  const end = messages.length - (flagged && roleOf(last) === "assistant" ? 1 : 0);
  let index = end;
  while (target.provider === "anthropic" && roleOf(messages[index - 1]) === "system") index--;
  return { index, end, obstacle: findObstacle(messages, index, target) };
}

function findObstacle(messages: readonly unknown[], index: number, target: Target): Obstacle | undefined {
  const { provider, traits, keepsHistory } = target;
  const loopStart = messages.findLastIndex((message) => roleOf(message) === "user" && !hasToolResult(message)) + 1;
  const loop = messages.slice(loopStart);
  if (loop.length > 0 && hasPendingServerCall(loop, provider)) return "server_tool";
  const isSystemFrame = (message: unknown) => roleOf(message) === "system" && textsOf(message).some(startsWithLead);
  if (messages.slice(index).some(isSystemFrame)) return "system_frame";
  if (traits.has("tool_results_alone") && answersCall(messages[index - 1])) return "tool_result";
  if (!traits.has("drops_reasoning")) return undefined;
  const inToolLoop = answersCall(messages.findLast((message, i) => i < index && roleOf(message) !== "system"));
  if (!inToolLoop || !(keepsHistory || loop.some(hasReasoning))) return undefined;
  // Claude and Gemini keep their reasoning, and theirs can be told from any other.
  return target.unnamed && (provider === "gemini" || loop.some(hasSignedThinking)) ? undefined : "reasoning";
}

/** A reply may hold a server tool's result, but that is no turn of a tool loop. */
function answersCall(message: unknown): boolean {
  return roleOf(message) !== "assistant" && hasToolResult(message);
}

/**
 * What becomes of a frame. It is sent with the role "user" or "system", or as a system message that is later
 * "cleared". Or it is left out: because the messages have "held" all that it says, or as "unplaced".
 */
export type Outcome = "user" | "system" | "cleared" | "held" | "unplaced";

export function decide(frame: Frame, messages: readonly unknown[], place: Place, target: Target): Outcome {
  const cleared = frame.transient && target.clearing;
  if (!place.obstacle) return addsNothing(frame, messages[place.index - 1]) ? "held" : cleared ? "cleared" : "user";
  if (!target.keepsHistory && !panesOf(frame.text) && holdsState(kernelBlock(frame.text), messages)) return "held";
  const takesSystem = target.traits.has("system_turns") && roleOf(messages[place.end - 1]) !== "assistant";
  if (!target.allowSystem || !takesSystem) return "unplaced";
  return cleared ? "cleared" : "system";
}

/** Reports whether a new frame would tell the model nothing that the message before it does not. */
function addsNothing({ text, isDelta, transient }: Frame, before: unknown): boolean {
  if (isDelta ? kernelBlock(text) !== DELTA_LEAD : transient) return false;
  const newest = newestFrame([before]);
  if (newest === undefined || afterOwnText(newest).trim()) return false;
  return isDelta ? ["", panesOf(newest)].includes(panesOf(text)) : newest.trimEnd() === text.trimEnd();
}

function holdsState(block: string, messages: readonly unknown[]): boolean {
  const lastFromUser = messages.findLastIndex((message) => ["user", "tool"].includes(roleOf(message)));
  const stillShown = messages
    .slice(lastFromUser + 1)
    .filter(clears)
    .flatMap(textsOf)
    .findLast(startsWithLead);
  if (stillShown !== undefined) return kernelBlock(stillShown) === block;
  return block === DELTA_LEAD || (!block.startsWith(DELTA_LEAD) && kernelBlock(newestFrame(messages) ?? "") === block);
}

function panesOf(text: string): string {
  return text.slice(kernelBlock(text).length).trim();
}

export function needsOpener(frame: Frame, messages: readonly unknown[], { index }: Place): boolean {
  return frame.transient && !["user", "tool"].includes(roleOf(messages[index - 1]));
}

/** Puts user text at `index`, or joins it to the message before. Returns the position just after it. */
export function insertUserText(messages: unknown[], index: number, text: string, target: Target): number {
  const { provider, traits } = target;
  const before = messages[index - 1];
  const untyped = provider === "gemini" || provider === "bedrock";
  if (traits.has("alternates") && isItem(before) && roleOf(before) === "user") {
    const field = contentField(before);
    const type = provider === "openai-responses" ? "input_text" : "text";
    const content = before[field];
    const parts = typeof content === "string" ? [{ type, text: content }] : listOf(content);
    messages[index - 1] = { ...before, [field]: [...parts, untyped ? { text } : { type, text }] };
    return index;
  }
  const message = { role: "user", [provider === "gemini" ? "parts" : "content"]: untyped ? [{ text }] : text };
  messages.splice(index, 0, typeof before === "string" ? text : message);
  return index + 1;
}

export function systemMessage(text: string, { provider }: Target): object {
  return { role: provider === "openai-responses" ? "developer" : "system", content: text };
}
