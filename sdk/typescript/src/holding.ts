import type { Miss } from "./errors.js";
import { isFromCaller, isItem, type Item } from "./messages.js";

export const KEYFRAME_LEAD = "KERNEL (complete; replaces all earlier kernel state)";
export const DELTA_LEAD = "KERNEL DELTA (unlisted fields unchanged)";
const LEAD_START = "KERNEL ";
const MAX_DEPTH = 1000;

/** A miss, "" once the keyframe is matched, or undefined while the scan goes on. */
type Verdict = Miss | "" | undefined;

/** Returns a frame's kernel block, less its final newline. */
export function kernelBlock(text: string): string {
  const blankLine = text.indexOf("\n\n");
  return text.slice(0, blankLine < 0 ? -1 : blankLine);
}

/**
 * Returns "" if the messages hold the issued blocks, a keyframe and its deltas, in order and with no
 * other frame among or after them. It reads backwards, and nothing before the keyframe.
 */
export function findMiss(issued: readonly string[], messages: readonly unknown[]): Miss | "" {
  if (issued.length === 0) return "no_keyframe";
  const scan = new Scan(issued);
  for (let i = messages.length - 1; i >= 0; i--) {
    const verdict = scan.message(messages[i]);
    if (verdict !== undefined) return verdict;
  }
  return "no_keyframe";
}

class Scan {
  #unmatched: number;

  constructor(private readonly issued: readonly string[]) {
    this.#unmatched = issued.length;
  }

  message(message: unknown): Verdict {
    if (typeof message === "string") return this.#slot(message);
    if (!isItem(message)) return undefined;
    if (isCompaction(message)) return "no_keyframe";
    const { content } = message;
    const slots = hasSlots(message);
    if (slots && typeof content === "string") return this.#slot(content);
    if (!Array.isArray(content)) return outsideSlots(message);
    for (let i = content.length - 1; i >= 0; i--) {
      const verdict = this.#part(content[i], slots);
      if (verdict !== undefined) return verdict;
    }
    return slots ? undefined : outsideSlots(message, "content");
  }

  #part(part: unknown, slots: boolean): Verdict {
    if (isItem(part) && isCompaction(part)) return "no_keyframe";
    const text = isItem(part) && (part.type === "text" || part.type === "input_text") ? part.text : part;
    return slots && typeof text === "string" ? this.#slot(text) : outsideSlots(part);
  }

  #slot(text: string): Verdict {
    const newest = this.issued[this.#unmatched - 1];
    if (newest !== undefined && startsWithBlock(text, newest)) {
      if (hasLeadLine(text, newest.length)) return "foreign_frame";
      return --this.#unmatched === 0 ? "" : undefined;
    }
    if (!hasLeadLine(text, 0)) return undefined;
    const older =
      !hasLeadLine(text, 1) && this.issued.slice(0, this.#unmatched).some((block) => startsWithBlock(text, block));
    return older ? "frame_missing" : "foreign_frame";
  }
}

function hasSlots(message: Item): boolean {
  return (
    isFromCaller(message) && (message.type ?? "message") === "message" && (message.clear_at ?? "never") === "never"
  );
}

/** Reports whether the provider drops everything before this item. A compaction with no content has failed. */
function isCompaction(item: Item): boolean {
  return (
    (item.type === "compaction" && (item.content ?? item.encrypted_content) != null) ||
    item.kind === "openai.compaction" ||
    item.providerOptions?.anthropic?.type === "compaction"
  );
}

function startsWithBlock(text: string, block: string): boolean {
  // V8 compares equal strings with memcmp, where startsWith goes a character at a time.
  if (text.charCodeAt(0) !== block.charCodeAt(0) || text.slice(0, block.length) !== block) return false;
  const rest = text.slice(block.length);
  return rest === "\n" || /^(\n\n|[ \t\r\n]*$)/.test(rest);
}

function hasLeadLine(text: string, from: number): boolean {
  for (let at = text.indexOf(LEAD_START, from); at >= 0; at = text.indexOf(LEAD_START, at + 1)) {
    const startsLine = at === 0 || text[at - 1] === "\n" || text[at - 1] === "\r";
    if (startsLine && (text.startsWith(DELTA_LEAD, at) || text.startsWith(KEYFRAME_LEAD, at))) return true;
  }
  return false;
}

function outsideSlots(value: unknown, searchedKey?: string): Verdict {
  return containsLeadLine(value, 0, searchedKey) ? "foreign_frame" : undefined;
}

function containsLeadLine(value: unknown, depth: number, searchedKey?: string): boolean {
  if (typeof value === "string") return hasLeadLine(value, 0);
  if (typeof value !== "object" || value === null) return false;
  // A cycle ends here, as a doubt.
  if (depth > MAX_DEPTH) return true;
  if (Array.isArray(value)) return value.some((member) => containsLeadLine(member, depth + 1));
  if (ArrayBuffer.isView(value)) return false;
  for (const key in value) {
    if (key !== searchedKey && containsLeadLine((value as Record<string, unknown>)[key], depth + 1)) return true;
  }
  return false;
}
