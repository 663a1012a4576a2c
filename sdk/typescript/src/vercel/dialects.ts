// How the AI SDK spells each provider's cache marker: as a provider option of a part or of a message.
import type { Dialect } from "../markers.js";
import { at, clears, type Item, listOf } from "../messages.js";
import type { Message, Part } from "./weave.js";

/** A provider's name in the options, and the name of the marker there. */
type Spelling = [provider: string, option: string];

const blocks = (message: Item) => (typeof message.content === "string" ? [message] : listOf(message.content));

/** The caller may use any of the spellings, and we use the first. A message's marker stands for its last part. */
function dialect(spellings: [Spelling, ...Spelling[]], canCarry: Dialect["canCarry"]) {
  function markersOn(holder: unknown): unknown[] {
    const options = (holder as Message | undefined)?.providerOptions;
    return options ? spellings.flatMap(([provider, option]) => options[provider]?.[option] ?? []) : [];
  }
  function mayHoldMarker(holder: unknown): boolean {
    const { providerOptions, output } = holder as Part;
    if (output && (output.type === "content" || "providerOptions" in output)) return true;
    return providerOptions != null && spellings.some((spelling) => providerOptions[spelling[0]]?.[spelling[1]]);
  }
  function withMarker(holder: unknown, marker: object): Item {
    const [provider, option] = spellings[0];
    const { providerOptions } = holder as Message;
    const marked = { ...providerOptions, [provider]: { ...providerOptions?.[provider], [option]: marker } };
    return { ...(holder as object), providerOptions: marked };
  }
  return {
    blocks,
    canCarry,
    markersOn,
    mayBeMarked: (message: Item) => mayHoldMarker(message) || listOf(message.content).some(mayHoldMarker),
    markersAt(message: Item, block: number): unknown[] {
      const parts = blocks(message);
      const output = (parts[block] as Item | undefined)?.output;
      const inOutput = output ? [output, ...listOf(at(output, "value"))].flatMap(markersOn) : [];
      const own = markersOn(parts[block]);
      if (own.length > 0 || inOutput.length > 0) return own.concat(inOutput);
      return block === parts.length - 1 ? markersOn(message) : own;
    },
    mark(message: Item, block: number, marker: object): Item {
      if (typeof message.content === "string") return withMarker(message, marker);
      return { ...message, content: blocks(message).with(block, withMarker(blocks(message)[block], marker)) };
    },
  };
}

/** Reports whether a part reaches the provider as a block that is not reasoning. */
function isSaid({ type, text, content }: Item): boolean {
  return type !== "reasoning" && type !== "tool-approval-response" && (text ?? content) !== "";
}

export const ANTHROPIC = dialect(
  [
    ["anthropic", "cacheControl"],
    ["anthropic", "cache_control"],
  ],
  (part, message) => isSaid(part) && !clears(message),
);

export const BEDROCK = dialect(
  [
    ["bedrock", "cachePoint"],
    ["amazonBedrock", "cachePoint"],
  ],
  (part) => isSaid(part) && (part.type !== "file" || String(part.mediaType).startsWith("image")),
);

export const OPENAI = dialect([["openai", "promptCacheBreakpoint"]], (_, { role }) => role !== "assistant");
