// Reads, from an AI SDK model and its call's options, what `prepare` reads from a provider's own request.
import { at, type Item, partsOf } from "../messages.js";
import type { Provider } from "../models.js";
import { canClear, type PlacingOptions, readDropsReasoning, type Target, targetOf } from "../placing.js";
import type { Message } from "./weave.js";

/** OpenAI's earlier models refuse to be asked, and its later ones keep their reasoning unasked. */
const KEEPS_REASONING_IF_ASKED = /gpt-5\.[45](?!\d)/i;

export interface Named {
  provider: string;
  modelId: string;
}

/** What a call's provider options say. The SDK shows them to the model, but not to `prepareStep`. */
export interface Settings {
  keepsHistory: boolean;
  truncates: boolean;
  dropsReasoning: boolean | undefined;
}

/** Stands in until a call has shown its settings. It refuses nothing, and is checked before anything is sent. */
export const UNSEEN_SETTINGS: Settings = { keepsHistory: false, truncates: false, dropsReasoning: false };

export function readSettings(providerOptions: object | undefined): Settings {
  const all: unknown[] = Object.values(providerOptions ?? {});
  const option = (name: string) => all.map((options) => at(options, name)).find(Boolean);
  return {
    keepsHistory: Boolean(option("previousResponseId") ?? option("conversation")),
    truncates: option("truncation") === "auto",
    dropsReasoning: readDropsReasoning(option("reasoningContext"), all),
  };
}

export function areAlike(a: Settings, b: Settings): boolean {
  return a.keepsHistory === b.keepsHistory && a.truncates === b.truncates && a.dropsReasoning === b.dropsReasoning;
}

export function providerOf({ provider, modelId }: Named): Provider {
  const name = provider === "gateway" ? modelId : provider;
  if (/anthropic|\.messages$/.test(name)) return "anthropic";
  // Bedrock also serves OpenAI's APIs, as "bedrock-mantle.chat" and "bedrock-mantle.responses".
  if (name.endsWith("bedrock")) return "bedrock";
  if (name.startsWith("google")) return "gemini";
  return /^openai\/|\.responses$/.test(name) ? "openai-responses" : "openai-chat";
}

/** Reports whether the adapter is to ask OpenAI to keep reasoning, since a frame in a tool loop has no other place. */
export function asksToKeepReasoning(model: Named, settings: Settings, options: PlacingOptions): boolean {
  const undecided = settings.dropsReasoning === undefined && !options.allowSystem && !options.allowStale;
  return undecided && providerOf(model) === "openai-responses" && KEEPS_REASONING_IF_ASKED.test(model.modelId);
}

export function targetOfModel(model: Named, settings: Settings, options: PlacingOptions): Target {
  const dropsReasoning = asksToKeepReasoning(model, settings, options) ? false : settings.dropsReasoning;
  const target = targetOf(providerOf(model), model.modelId, options, dropsReasoning);
  target.keepsHistory = settings.keepsHistory;
  target.truncates = settings.truncates;
  target.clearing = canClear(target);
  return target;
}

/** With no model to go by, any sign of Claude or of OpenAI's reasoning is taken for a model that binds it. */
export function guessTarget(messages: readonly Message[], options: PlacingOptions): Target {
  const parts = messages.filter(({ role }) => role === "assistant").flatMap(partsOf);
  const isFrom = (part: Item, providers: string[]) => providers.some((name) => at(part.providerOptions, name));
  const reasons = (...providers: string[]) =>
    parts.some((part) => part.type === "reasoning" && isFrom(part, providers));
  if (reasons("anthropic", "bedrock")) return targetOf("anthropic", "claude", options);
  if (parts.some(({ toolCallId }) => String(toolCallId).startsWith("srvtoolu_")))
    return targetOf("anthropic", "", options);
  if (parts.some((part) => isFrom(part, ["google", "vertex"]))) return targetOf("gemini", "", options);
  const target = targetOf("openai-chat", "", options);
  return reasons("openai", "azure") ? { ...target, traits: new Set(target.traits).add("binds") } : target;
}
