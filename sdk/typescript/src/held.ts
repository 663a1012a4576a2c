import type { Miss } from "./errors.js";
import { isItem } from "./json.js";

/**
 * Says at once that a frame in `needed` is nowhere in the messages. Only the server can tell that they are held, but
 * this way a `check` that is not awaited still stops the model call in the usual cases.
 */
export function findPlainMiss(needed: readonly unknown[], messages: readonly unknown[]): Miss | "" {
  const present = new Set(blocksIn(messages));
  const missing = blocksIn(needed).findIndex((block) => !present.has(block));
  return missing < 0 ? "" : missing === 0 ? "no_keyframe" : "frame_missing";
}

function blocksIn(value: unknown, depth = 0): string[] {
  // No shape has a frame deeper than the text of a part of a message.
  if (isItem(value) && depth < 4) return Object.values(value).flatMap((member) => blocksIn(member, depth + 1));
  if (typeof value !== "string" || !value.startsWith("KERNEL ")) return [];
  const block = value.split("\n\n", 1).join().trimEnd();
  // An empty delta is not needed.
  return block.includes("\n") ? [block] : [];
}
