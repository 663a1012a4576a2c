// Which frames `append` and the adapter leave out of the messages.
import { DELTA_LEAD, kernelBlock, soleText, startsWithLead } from "./holding.js";
import { afterOwnText } from "./lookalike.js";

/** Returns the text of a message that is a frame, with its panes, and nothing else. */
export function frameText(message: unknown): string | undefined {
  const text = soleText(message);
  return text !== undefined && startsWithLead(text) && !afterOwnText(text).trim() ? text : undefined;
}

/** Reports whether a new frame would tell the model nothing that the newest message does not. */
export function addsNothing(text: string, messages: readonly unknown[]): boolean {
  const newest = kernelBlock(text) === DELTA_LEAD ? frameText(messages.at(-1)) : undefined;
  return newest !== undefined && ["", panesOf(newest)].includes(panesOf(text));
}

function panesOf(text: string): string {
  return text.slice(kernelBlock(text).length).trim();
}

/**
 * Returns the position of the newest message that is one of these transient frames, or -1. A frame that
 * another process has taken a delta from must stay, so it is not found.
 */
export function findTransient(texts: readonly string[], messages: readonly unknown[]): number {
  let deltaFollows = false;
  for (let i = messages.length - 1; i >= 0; i--) {
    const text = soleText(messages[i]);
    if (text === undefined || !startsWithLead(text)) continue;
    // A store may have stripped the final newline.
    if (texts.some((own) => own.trimEnd() === text.trimEnd())) return deltaFollows ? -1 : i;
    deltaFollows = text.startsWith(DELTA_LEAD);
  }
  return -1;
}
