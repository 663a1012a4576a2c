import type { Miss } from "./errors.js";
import { afterOwnText, containsLookalike } from "./lookalike.js";
import { isFromCaller, isItem, type Item } from "./messages.js";

export const KEYFRAME_LEAD = "KERNEL (complete; replaces all earlier kernel state)";
export const DELTA_LEAD = "KERNEL DELTA (unlisted fields unchanged)";

/** A miss, "" once the keyframe is matched, or undefined while the scan goes on. */
type Verdict = Miss | "" | undefined;

/** Returns a frame's kernel block, less its final newline. */
export function kernelBlock(text: string): string {
  const blankLine = text.indexOf("\n\n");
  return text.slice(0, blankLine < 0 ? -1 : blankLine);
}

/**
 * Returns "" if the messages hold the issued blocks, a keyframe and its deltas, in order and with no
 * other frame among or after them. It reads backwards, and nothing before the keyframe. A "slot" is a
 * text in which a frame counts: a plain string, or the text of a user, system or developer message.
 */
export function findMiss(issued: readonly string[], messages: readonly unknown[]): Miss | "" {
  let unmatched = issued.length;

  function readMessage(message: unknown): Verdict {
    if (typeof message === "string") return readSlot(message);
    if (!isItem(message)) return undefined;
    if (isCompaction(message)) return "no_keyframe";
    const { content } = message;
    const slots = hasSlots(message);
    if (slots && typeof content === "string") return readSlot(content);
    if (!Array.isArray(content)) return readOther(message);
    const verdict = lastVerdict(content, (part) => readPart(part, slots));
    return verdict ?? (slots ? undefined : readOther({ ...message, content: null }));
  }

  function readPart(part: unknown, slots: boolean): Verdict {
    if (isItem(part) && isCompaction(part)) return "no_keyframe";
    const text = isItem(part) && (part.type === "text" || part.type === "input_text") ? part.text : part;
    return slots && typeof text === "string" ? readSlot(text) : readOther(part);
  }

  function readSlot(text: string): Verdict {
    if (!text.startsWith(DELTA_LEAD) && !text.startsWith(KEYFRAME_LEAD)) return readOther(text);
    if (containsLookalike(afterOwnText(text))) return "foreign_frame";
    if (startsWithBlock(text, issued[unmatched - 1] ?? "")) return --unmatched === 0 ? "" : undefined;
    return issued.slice(0, unmatched).some((block) => startsWithBlock(text, block)) ? "frame_missing" : "foreign_frame";
  }

  try {
    return (issued.length > 0 ? lastVerdict(messages, readMessage) : undefined) ?? "no_keyframe";
  } catch (error) {
    // A regular expression can run out of stack on many megabytes of text. That is a doubt, so a keyframe.
    if (error instanceof RangeError) return "foreign_frame";
    throw error;
  }
}

function lastVerdict(list: readonly unknown[], read: (member: unknown) => Verdict): Verdict {
  let verdict: Verdict;
  for (let i = list.length - 1; i >= 0 && verdict === undefined; i--) verdict = read(list[i]);
  return verdict;
}

function readOther(value: unknown): Verdict {
  return containsLookalike(value) ? "foreign_frame" : undefined;
}

function hasSlots(message: Item): boolean {
  const isMessage = (message.type ?? "message") === "message";
  return isMessage && isFromCaller(message) && (message.clear_at ?? "never") === "never";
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
  // In V8, comparing a slice is many times faster than startsWith.
  return text.slice(0, block.length) === block && /^(\n\n|[ \t\r\n]*$)/.test(text.slice(block.length));
}
