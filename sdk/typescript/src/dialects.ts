// How each provider's own API spells a cache marker.
import type { Dialect } from "./markers.js";
import { at, clears, isItem, listOf, roleOf } from "./messages.js";

const NO_MARKERS: readonly unknown[] = [];

function asBlocks(content: unknown): readonly unknown[] {
  return typeof content === "string" ? [{ type: "text", text: content }] : listOf(content);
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

function mayHoldCacheControl(block: unknown): boolean {
  return isItem(block) && (block.cache_control != null || isItem(block.content) || block.source != null);
}

const isCachePoint = (block: unknown) => isItem(block) && block.cachePoint != null;

export const ANTHROPIC: Dialect = {
  blocks: ({ content }) => asBlocks(content),
  mayBeMarked: ({ content }) => listOf(content).some(mayHoldCacheControl),
  canCarry: ({ type, text }, message) =>
    !clears(message) && type !== "thinking" && type !== "redacted_thinking" && text !== "",
  markersAt: ({ content }, block) => cacheControlsIn(listOf(content)[block]),
  mark: (message, block, marker) => ({
    ...message,
    content: withField(asBlocks(message.content), block, "cache_control", marker),
  }),
};

export const BEDROCK: Dialect = {
  blocks: ({ content }) => listOf(content),
  mayBeMarked: ({ content }) => listOf(content).some(isCachePoint),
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

export const OPENAI_CHAT: Dialect = {
  blocks: ({ content }) => asBlocks(content),
  mayBeMarked: ({ content }) => Array.isArray(content),
  canCarry: (_, message) => roleOf(message) !== "assistant",
  markersAt: ({ content }, block) => [at(listOf(content)[block], "prompt_cache_breakpoint") ?? []].flat(),
  mark: (message, block, marker) => ({
    ...message,
    content: withField(asBlocks(message.content), block, "prompt_cache_breakpoint", marker),
  }),
};
