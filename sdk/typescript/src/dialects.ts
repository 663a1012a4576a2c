// How each provider's own API spells a cache marker.
import type { Dialect } from "./markers.js";
import { at, clears, isItem, type Item, listOf, roleOf } from "./messages.js";

const NO_MARKERS: readonly unknown[] = [];

function asBlocks(content: unknown, type: string): readonly unknown[] {
  return typeof content === "string" ? [{ type, text: content }] : listOf(content);
}

function withField(blocks: readonly unknown[], block: number, field: string, marker: object): unknown[] {
  return blocks.with(block, { ...(blocks[block] as object), [field]: marker });
}

/** Returns the `cache_control` of a block, and of the blocks inside it. */
export function cacheControlsIn(block: unknown): readonly unknown[] {
  if (!isItem(block)) return NO_MARKERS;
  const content = block.content ?? at(block.source, "content");
  const inner = isItem(content) ? [content].flat().flatMap(cacheControlsIn) : NO_MARKERS;
  return block.cache_control ? [...inner, block.cache_control] : inner;
}

export const ANTHROPIC: Dialect = {
  blocks: ({ content }) => asBlocks(content, "text"),
  canCarry: ({ type, text }, message) =>
    !clears(message) && type !== "thinking" && type !== "redacted_thinking" && text !== "",
  markersAt: ({ content }, block) => cacheControlsIn(listOf(content)[block]),
  mark: (message, block, marker) => ({
    ...message,
    content: withField(asBlocks(message.content, "text"), block, "cache_control", marker),
  }),
};

export const BEDROCK: Dialect = {
  blocks: ({ content }) => listOf(content),
  canCarry: (block) => !(block.cachePoint ?? block.reasoningContent ?? block.document ?? block.video),
  markersAt({ content }, block) {
    // A marker is a block of its own, after the one that it marks. One that comes first marks an earlier message.
    const blocks = listOf(content).slice(block === 0 ? 0 : block + 1, block + 2);
    return blocks.flatMap((next) => at(next, "cachePoint") ?? []);
  },
  mark: (message, block, cachePoint) => ({
    ...message,
    content: listOf(message.content).toSpliced(block + 1, 0, { cachePoint }),
  }),
};

function openai(textType: string): Dialect {
  const fieldOf = ({ type }: Item) => (type === "function_call_output" ? "output" : "content");
  const blocks = (message: Item) => asBlocks(message[fieldOf(message)], textType);
  return {
    blocks,
    canCarry: (_, message) => roleOf(message) !== "assistant",
    markersAt: (message, block) => [at(blocks(message)[block], "prompt_cache_breakpoint") ?? []].flat(),
    mark: (message, block, marker) => ({
      ...message,
      [fieldOf(message)]: withField(blocks(message), block, "prompt_cache_breakpoint", marker),
    }),
  };
}

export const OPENAI_CHAT = openai("text");
export const OPENAI_RESPONSES = openai("input_text");
