// Reads, from an AI SDK model and its call's options, what `prepare` reads from a provider's own request.
import { at, partsOf } from "../messages.js";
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
  return { ...target, keepsHistory: settings.keepsHistory, truncates: settings.truncates, clearing: canClear(target) };
}

/** With no model to go by, any sign of Claude is taken for one whose thinking binds. */
export function guessTarget(messages: readonly Message[], options: PlacingOptions): Target {
  const parts = messages.filter(({ role }) => role === "assistant").flatMap(partsOf);
  const signed = parts.some(
    (part) => part.type === "reasoning" && (part.providerOptions?.anthropic ?? at(part.providerOptions, "bedrock")),
  );
  const serverTool = parts.some(
    ({ toolCallId }) => typeof toolCallId === "string" && toolCallId.startsWith("srvtoolu_"),
  );
  return targetOf(signed || serverTool ? "anthropic" : "openai-chat", signed ? "claude" : "", options);
}
