// Translates between an AI SDK call's options and the settings in a provider's request.
import { applyEdits } from "../edits.js";
import type { Edit } from "../gen/kernelframe/v1/frame_service_pb.js";
import { isItem, type Item } from "../json.js";
import type { Provider } from "../turn.js";
import { type Call, type Message, optionOf, partsOf, withOption } from "./message.js";
import { ownMarker, type Source, toBlock } from "./wire.js";

/** Other options stay here, since some hold credentials. */
const SHOWN_OPTIONS =
  /^(previous_response_id|conversation|truncation|thread|\w*thinking|reasoning(_effort)?|context_management|cache_control|cached_content|prompt_cache_\w+|chat_template_kwargs|continue_final_message)$/;

const snake = (name: string) => name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
const camel = (name: string) => name.replace(/_([a-z])/g, (_, letter: string) => letter.toUpperCase());

function respell(value: unknown, spell: (name: string) => string): unknown {
  if (Array.isArray(value)) return value.map((member) => respell(member, spell));
  if (!isItem(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([name, member]) => [spell(name), respell(member, spell)]));
}

/** Returns the API that one of the SDK's models speaks. */
export function providerOf({ provider, modelId }: { provider: string; modelId: string }): Provider {
  const name = provider === "gateway" ? modelId : provider;
  if (/anthropic|\.messages$/.test(name)) return "anthropic";
  // Bedrock also serves OpenAI's APIs, as "bedrock-mantle.chat" and "bedrock-mantle.responses".
  if (name.endsWith("bedrock")) return "bedrock";
  if (name.startsWith("google")) return "gemini";
  return /^openai\/|\.responses$/.test(name) ? "openai-responses" : "openai-chat";
}

/** With no model to go by, the replies' metadata may show the API. */
export function guessProvider(messages: readonly Message[]): Provider {
  const parts = messages.filter(({ role }) => role === "assistant").flatMap(partsOf);
  const names = new Set(parts.flatMap(({ providerOptions }) => Object.keys(providerOptions ?? {})));
  if (names.has("anthropic") || parts.some(({ toolCallId }) => toolCallId?.startsWith("srvtoolu_"))) return "anthropic";
  if (names.has("bedrock") || names.has("amazonBedrock")) return "bedrock";
  if (names.has("google") || names.has("vertex")) return "gemini";
  return parts.some((part) => optionOf(part, "itemId")) ? "openai-responses" : "openai-chat";
}

/** Returns the provider's request, less its list of messages. */
export function toSettings(provider: Provider, call: Call, model: string | undefined, system: Source[]): Item {
  const settings: Item = { model };
  for (const { name, value } of optionsOf(call)) {
    if (SHOWN_OPTIONS.test(snake(name))) settings[snake(name)] = respell(value, snake);
  }
  const context = optionOf(call, "reasoningContext");
  if (provider === "openai-responses") settings.reasoning = { context, effort: settings.reasoning_effort };
  settings.tools = (call.tools ?? []).map((tool) => {
    const { name, description, inputSchema, id } = tool;
    // Only a provider's own tool has an id, such as "anthropic.web_search_20250305".
    const type = id?.split(".").at(-1);
    return { type, name, description, input_schema: inputSchema, cache_control: ownMarker(tool, provider) };
  });
  settings[provider === "gemini" ? "systemInstruction" : "system"] = system.map((source) => toBlock(source, provider));
  return settings;
}

/** Returns a copy of the call, with these edits to its settings as provider options. */
export function withSettings(call: Call, settings: Item, edits: readonly Edit[]): Call {
  const edited = applyEdits(settings, edits);
  const given = optionsOf(call);
  // Azure's provider reads the options under its own name, if there are any.
  const openai = call.providerOptions?.azure ? "azure" : "openai";
  for (const field of new Set(edits.map(({ path: [field = ""] }) => field))) {
    const { owner = openai, name = camel(field) } = given.find(({ name }) => snake(name) === field) ?? {};
    if (field === "reasoning") call = withOption(call, openai, "reasoningContext", (edited[field] as Item).context);
    else call = withOption(call, owner, name, name === field ? edited[field] : respell(edited[field], camel));
  }
  return call;
}

function optionsOf({ providerOptions = {} }: Call): { owner: string; name: string; value: unknown }[] {
  return Object.entries(providerOptions).flatMap(([owner, options = {}]) =>
    Object.entries(options).map(([name, value]) => ({ owner, name, value })),
  );
}
