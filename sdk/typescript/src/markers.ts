// Chooses the blocks of a prompt that get cache markers. A dialect says how one API spells them.
import { at, isItem, type Item, roleOf } from "./messages.js";

const MAX_MARKERS = 4;
/** How many blocks Anthropic searches for an earlier cache entry, back from a marker. */
const LOOKBACK = 20;

export interface Dialect {
  blocks(message: Item): readonly unknown[];
  canCarry(block: Item, message: Item): boolean;
  /** False only if the message has no marker. It is asked of every message, so it must be quick. */
  mayBeMarked(message: Item): boolean;
  /** The markers that the message has for the block at this position. */
  markersAt(message: Item, block: number): readonly unknown[];
  /** Returns a copy of the message, with a marker on that block. */
  mark(message: Item, block: number, marker: object): Item;
}

interface Spot {
  message: number;
  block: number;
}

export interface Prompt {
  /** A copy of the messages, with the system prompt first. Marked messages are replaced in it. */
  messages: unknown[];
  /** How many of the messages are the system prompt. */
  systemEnd: number;
  /** How many of the messages the next request will repeat. */
  keptEnd: number;
}

export interface Limited {
  /** A marker with no TTL. */
  marker: object;
  /** The caller's markers on tools. */
  onTools: readonly unknown[];
  /** The request's top-level marker, which the provider puts on the last block. */
  automatic?: unknown;
  /** The last block is a transient frame, so the top-level marker has been taken off the request. */
  transient?: boolean;
}

/** Marks a prompt for Anthropic or Bedrock, which allow four markers, and none that outlives an earlier one. */
export function markWithinLimit(
  prompt: Prompt,
  dialect: Dialect,
  { marker, onTools, automatic, transient }: Limited,
): void {
  const { messages } = prompt;
  let room = MAX_MARKERS - onTools.length;
  let lastLong: Spot = { message: -1, block: 0 };
  for (let message = 0; message < messages.length; message++) {
    const item = messages[message];
    if (!isItem(item) || !dialect.mayBeMarked(item)) continue;
    const blockCount = dialect.blocks(item).length;
    for (let block = 0; block < blockCount; block++) {
      const markers = dialect.markersAt(item, block);
      room -= markers.length;
      if (markers.some(isLong)) lastLong = { message, block };
    }
  }
  const { last, previous, system } = findSpots(prompt, dialect);
  if (isItem(automatic)) {
    room--;
    if (isLong(automatic)) lastLong = { message: messages.length, block: 0 };
    if (transient) mark(messages, dialect, last, automatic);
  }
  const farBack = last && previous && blocksBetween(messages, dialect, previous, last) >= LOOKBACK;
  for (const spot of [automatic ? undefined : last, farBack ? previous : undefined, system]) {
    if (!spot || room <= 0) continue;
    const long = (spot.message - lastLong.message || spot.block - lastLong.block) < 0;
    if (mark(messages, dialect, spot, long ? { ...marker, ttl: "1h" } : { ...marker })) room--;
  }
}

/** Marks a prompt for OpenAI's explicit mode, which reads the cache only where a marker is repeated. */
export function markExplicitly(prompt: Prompt, dialect: Dialect): void {
  for (const spot of Object.values(findSpots(prompt, dialect)))
    mark(prompt.messages, dialect, spot, { mode: "explicit" });
}

function isLong(marker: unknown): boolean {
  return at(marker, "ttl") === "1h";
}

/** Finds the last kept block, the end of the last request, and the end of the system prompt. */
function findSpots({ messages, systemEnd, keptEnd }: Prompt, dialect: Dialect): Record<string, Spot | undefined> {
  function lastBefore(end: number): Spot | undefined {
    for (let message = end - 1; message >= 0; message--) {
      const item = messages[message];
      if (!isItem(item)) continue;
      const block = dialect.blocks(item).findLastIndex((part) => isItem(part) && dialect.canCarry(part, item));
      if (block >= 0) return { message, block };
    }
    return undefined;
  }
  let reply = messages.findLastIndex((message, i) => i < keptEnd && roleOf(message) === "assistant");
  while (roleOf(messages[reply - 1]) === "assistant") reply--;
  return { last: lastBefore(keptEnd), previous: lastBefore(reply), system: lastBefore(systemEnd) };
}

function blocksBetween(messages: readonly unknown[], dialect: Dialect, from: Spot, to: Spot): number {
  let count = 0;
  for (let message = from.message; message <= to.message; message++) {
    const item = messages[message];
    const start = message === from.message ? from.block + 1 : 0;
    const blocks = isItem(item)
      ? dialect.blocks(item).slice(start, message === to.message ? to.block + 1 : undefined)
      : [];
    count += blocks.filter((block) => !at(block, "cachePoint")).length;
  }
  return count;
}

function mark(messages: unknown[], dialect: Dialect, spot: Spot | undefined, marker: object): boolean {
  const message = spot && messages[spot.message];
  if (!spot || !isItem(message) || dialect.markersAt(message, spot.block).length > 0) return false;
  messages[spot.message] = dialect.mark(message, spot.block, marker);
  return true;
}
