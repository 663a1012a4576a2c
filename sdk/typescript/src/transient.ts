// Finds the frames that `append` added for one request only, and takes them out.
import { DELTA_LEAD, slotsOf, startsWithLead } from "./holding.js";
import { afterOwnText } from "./lookalike.js";
import { contentField, isItem, listOf } from "./messages.js";

/** A frame that is a whole message, or a whole part of one. */
export interface Standing {
  message: number;
  part: number;
  text: string;
}

/** Reports whether a text is a frame, with its panes, and nothing else. */
export function isOnlyFrame(text: string | undefined): text is string {
  return text !== undefined && startsWithLead(text) && !afterOwnText(text).trim();
}

export function* framesNewestFirst(messages: readonly unknown[], joined: boolean): Generator<Standing> {
  for (let message = messages.length - 1; message >= 0; message--) {
    const slots = slotsOf(messages[message]);
    if (slots.length > 1 && !joined) continue;
    for (let part = slots.length - 1; part >= 0; part--) {
      const text = slots[part];
      if (isOnlyFrame(text)) yield { message, part, text };
    }
  }
}

/** Returns the newest of these transient frames, unless another process has taken a delta from it. */
export function findTransient(texts: readonly string[], frames: Iterable<Standing>): Standing[] {
  let deltaFollows = false;
  for (const frame of frames) {
    // A store may have stripped the final newline.
    if (texts.some((own) => own.trimEnd() === frame.text.trimEnd())) return deltaFollows ? [] : [frame];
    deltaFollows = frame.text.startsWith(DELTA_LEAD);
  }
  return [];
}

/** Returns a copy of the messages without these frames, which must be in order from the newest. */
export function without(messages: readonly unknown[], frames: readonly Standing[]): unknown[] {
  const copy = messages.slice();
  const emptied = new Set<number>();
  for (const { message, part } of frames) {
    const item = copy[message];
    const rest = isItem(item) ? listOf(item[contentField(item)]).toSpliced(part, 1) : [];
    if (isItem(item) && rest.length > 0) copy[message] = { ...item, [contentField(item)]: rest };
    else emptied.add(message);
  }
  return emptied.size > 0 ? copy.filter((_, i) => !emptied.has(i)) : copy;
}
