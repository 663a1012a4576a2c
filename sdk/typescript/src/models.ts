// What a provider and a model accept. The table of models is in sdk/vectors.json, which explains each trait.
import { InputError } from "./errors.js";
import table from "./gen/models.json";

const PROVIDERS = ["anthropic", "openai-chat", "openai-responses", "gemini", "bedrock"] as const;

export type Provider = (typeof PROVIDERS)[number];

export type Trait =
  | "binds"
  | "clear_at"
  | "system_turns"
  | "cache_points"
  | "breakpoints"
  | "alternates"
  | "tool_results_alone"
  | "drops_reasoning";

const ROWS = table.map(({ pattern, traits }) => ({ pattern: new RegExp(pattern), traits: traits as Trait[] }));

/** A program mostly asks about the same model again. */
let last = { provider: "", model: "", traits: [] as readonly Trait[] };

export function traitsOf(provider: Provider, model: unknown = ""): readonly Trait[] {
  if (!PROVIDERS.includes(provider)) throw new InputError("provider", `must be one of ${PROVIDERS.join(", ")}`);
  if (typeof model !== "string") throw new InputError("model", "must be a string");
  if (provider !== last.provider || model !== last.model) {
    const name = `${provider} ${model}`.toLowerCase();
    last = { provider, model, traits: ROWS.find(({ pattern }) => pattern.test(name))?.traits ?? [] };
  }
  return last.traits;
}
