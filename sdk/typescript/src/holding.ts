import type { Miss } from "./errors.js";
import { afterOwnText, LookalikeSearch } from "./lookalike.js";
import { clears, contentField, isFromCaller, isItem, type Item, listOf, roleOf } from "./messages.js";

export const KEYFRAME_LEAD = "KERNEL (complete; replaces all earlier kernel state)";
export const DELTA_LEAD = "KERNEL DELTA (unlisted fields unchanged)";

/** A miss, "" once the keyframe is matched, or undefined while the scan goes on. */
type Verdict = Miss | "" | undefined;

/** Returns a frame's kernel block, less its final newline, which may have been stripped or padded. */
export function kernelBlock(text: string): string {
  const blankLine = text.indexOf("\n\n");
  const block = blankLine < 0 ? text : text.slice(0, blankLine);
  let end = block.length;
  while (end > 0 && isSpace(block, end - 1)) end--;
  // Spaces at the end of the last line stay: they may belong to quoted text.
  const lineEnd = block.indexOf("\n", end);
  return lineEnd < 0 ? block : block.slice(0, lineEnd);
}

function isSpace(text: string, position: number): boolean {
  return " \t\r\n".includes(text.charAt(position));
}

export function startsWithLead(text: string): boolean {
  // The first letter rules out most texts at a fraction of the cost.
  return text[0] === "K" && (text.startsWith(DELTA_LEAD) || text.startsWith(KEYFRAME_LEAD));
}

/**
 * Returns "" if the messages hold the issued blocks, a keyframe and its deltas, in order and with no
 * other frame among or after them.
 */
export function findMiss(
  issued: readonly string[],
  messages: readonly unknown[],
  search = new LookalikeSearch(),
): Miss | "" {
  if (issued.length === 0) return "no_keyframe";
  let unmatched = issued.length;
  return scan(messages, search, (text) => {
    if (startsWithBlock(text, issued[unmatched - 1] ?? "")) return --unmatched === 0 ? "" : undefined;
    return issued.slice(0, unmatched).some((block) => startsWithBlock(text, block)) ? "frame_missing" : "foreign_frame";
  });
}

/** The kernel blocks in some messages from the last keyframe on, oldest first; or none, and the reason. */
export interface Transcript {
  blocks: string[];
  miss: Miss | "";
}

export function collectTranscript(messages: readonly unknown[], search = new LookalikeSearch()): Transcript {
  const blocks: string[] = [];
  const miss = scan(messages, search, (text) => {
    const block = kernelBlock(text);
    // Encoding would replace a lone surrogate, and the server would compose other text than the model reads.
    if (/\p{Surrogate}/u.test(block)) return "foreign_frame";
    blocks.push(block);
    return text.startsWith(KEYFRAME_LEAD) ? "" : undefined;
  });
  return { blocks: miss ? [] : blocks.reverse(), miss };
}

/**
 * Gives `readFrame` each frame that stands in a slot, newest first, until there is a verdict. A "slot" is a
 * text in which a frame counts: a plain string, or the text of a user, system or developer message.
 */
function scan(messages: readonly unknown[], search: LookalikeSearch, readFrame: (text: string) => Verdict): Miss | "" {
  function readMessage(message: unknown): Verdict {
    if (typeof message === "string") return readSlot(message);
    if (!isItem(message)) return undefined;
    if (isCompaction(message)) return "no_keyframe";
    const field = contentField(message);
    const content = message[field];
    const slots = hasSlots(message);
    if (slots && typeof content === "string") return readSlot(content);
    if (!Array.isArray(content)) return readOther(message);
    let verdict: Verdict;
    for (let i = content.length - 1; i >= 0 && verdict === undefined; i--) verdict = readPart(content[i], slots);
    return verdict ?? (slots ? undefined : readOtherFields(message, field));
  }

  function readOtherFields(message: Item, content: string): Verdict {
    for (const field in message) if (field !== content && search.finds(message[field])) return "foreign_frame";
    return undefined;
  }

  function readPart(part: unknown, slots: boolean): Verdict {
    if (isItem(part) && isCompaction(part)) return "no_keyframe";
    const text = partText(part);
    return slots && text !== undefined ? readSlot(text) : readOther(part);
  }

  function readSlot(text: string): Verdict {
    return startsWithLead(text) ? (readOther(afterOwnText(text)) ?? readFrame(text)) : readOther(text);
  }

  function readOther(value: unknown): Verdict {
    return search.finds(value) ? "foreign_frame" : undefined;
  }

  try {
    search.startList(messages.length);
    const lastTurn = messages.findLastIndex(isTurn);
    for (let i = messages.length - 1; i >= 0; i--) {
      // The model no longer sees a cleared message.
      if (i < lastTurn && clears(messages[i])) continue;
      search.startMessage(i);
      const verdict = readMessage(messages[i]);
      if (verdict !== undefined) return verdict;
    }
    return "no_keyframe";
  } catch (error) {
    // A regular expression can run out of stack on many megabytes of text. That is a doubt, so a keyframe.
    if (error instanceof RangeError) return "foreign_frame";
    throw error;
  }
}

/** Returns the frame that the scan meets first, if it meets no look-alike or compaction before it. */
export function newestFrame(messages: readonly unknown[]): string | undefined {
  let newest: string | undefined;
  scan(messages, new LookalikeSearch(), (text) => {
    newest = text;
    return "";
  });
  return newest;
}

/** Returns the text of each part of a message, or undefined for a part that is not a slot. */
export function slotsOf(message: unknown): (string | undefined)[] {
  return isItem(message) && !hasSlots(message) ? [] : partTexts(message);
}

/** Returns the texts of a message, whatever its role. */
export function textsOf(message: unknown): string[] {
  return partTexts(message).filter((text) => text !== undefined);
}

function partTexts(message: unknown): (string | undefined)[] {
  const content = isItem(message) ? message[contentField(message)] : message;
  return typeof content === "string" ? [content] : listOf(content).map(partText);
}

function partText(part: unknown): string | undefined {
  if (!isItem(part)) return typeof part === "string" ? part : undefined;
  const { type, text } = part;
  const isText = type === "text" || type === "input_text" || (type == null && part.thought !== true);
  return isText && typeof text === "string" ? text : undefined;
}

function isTurn(message: unknown): boolean {
  const role = roleOf(message);
  return role !== "system" && role !== "";
}

function hasSlots(message: Item): boolean {
  const isMessage = (message.type ?? "message") === "message";
  return isMessage && isFromCaller(message) && (message.clear_at ?? "never") === "never" && !clears(message);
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
  if (text.slice(0, block.length) !== block) return false;
  return text.length === block.length + 1
    ? isSpace(text, block.length)
    : /^(\n\n|[ \t\r\n]*$)/.test(text.slice(block.length));
}
