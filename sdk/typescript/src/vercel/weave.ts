// Puts the stored frames back among the caller's messages, and finds the thinking that has lost its frames.
import { randomInt } from "node:crypto";

import { asMessage, isWoven, type Message, type Part, partsOf, signatureOf } from "./message.js";
import { noteResults, restoreResults } from "./results.js";
import type { Batch, Sealer, StoredFrame } from "./stamp.js";

/** A "view" names the frames and the thinking in a prompt. It is a sum of random numbers, so any loss changes it. */
const VIEWS = 2 ** 47;

/** A batch that this process sent. It serves where the reply has no stamp. */
interface Remembered {
  batch: Batch;
  /** The `gist` of the messages before the reply. */
  follows: string;
  /** The view of the prompt, and the signatures of the thinking that is known to have answered it. */
  view: number;
  signatures: unknown[];
  /** The `prepareStep` that sent it. */
  sender: symbol;
}

/** By how many of the caller's messages came before. Only user and assistant messages count: the UI format merges tool messages. */
export type Memory = (Remembered | undefined)[];

export interface Weaving {
  memory: Memory;
  sealer: Sealer;
  sender: symbol;
  /** The roles that a frame may have. The thread may have moved to an API that lacks some. */
  roles: readonly StoredFrame["role"][];
}

export interface Woven {
  messages: Message[];
  /** The signed thinking whose earlier frames are not all there. */
  unbound: Set<Part>;
  /** Some stamp could not be opened. */
  lostFrames: boolean;
  /** Notes the frames that now follow, and returns the view with them. If one `vanishes`, no later view is equal. */
  remember(frames: StoredFrame[], vanishes: boolean): Pick<Remembered, "batch" | "view">;
}

export function weave(given: readonly Message[], { memory, sealer, sender, roles }: Weaving): Woven {
  // AI SDK 7 passes back the messages that the last step returned.
  const history = given.filter((message) => !isWoven(message));
  const lastFromUser = history.findLastIndex(({ role }) => role === "user" || role === "tool");
  const lastNotTool = history.findLastIndex(({ role }) => role !== "tool");
  const messages: Message[] = [];
  const unbound = new Set<Part>();
  let [view, count, position, lostFrames] = [0, 0, -1, false];

  function recall(): Remembered | undefined {
    const remembered = memory[count];
    if (!remembered || remembered.follows === gist(history, position)) return remembered;
    memory.length = count;
    return undefined;
  }

  function canRestore({ frames, unencrypted }: Batch): boolean {
    // Anyone could have written a stamp that is not encrypted, so its system message must have been cleared since.
    return frames.every(
      ({ role }) => roles.includes(role) && (role === "user" || !unencrypted || position < lastFromUser),
    );
  }

  function followThinking(thinking: Part[], remembered: Remembered | undefined): void {
    // Only within one call is an unstamped reply sure to be the answer to our prompt, and not another process's.
    if (remembered?.sender === sender && position === lastNotTool) remembered.signatures = thinking.map(signatureOf);
    const isBound = (part: Part) =>
      part.providerOptions?.kernelframe?.view === view ||
      (remembered?.view === view && remembered.signatures.includes(signatureOf(part)));
    // Later thinking is bound to this thinking too.
    if (thinking.every(isBound)) view = (3 * view + 1) % VIEWS;
    else for (const part of thinking) unbound.add(part);
  }

  for (const stored of history) {
    position++;
    if (stored.role !== "assistant") {
      messages.push(stored);
      if (stored.role === "user") count++;
      continue;
    }
    const sealed = sealedFrames(stored);
    const remembered = sealed === undefined ? recall() : undefined;
    const batch = sealed === undefined ? remembered?.batch : sealer.open(sealed, count);
    if (sealed !== undefined && !batch) lostFrames = true;
    const message = batch?.results ? restoreResults(messages, stored, batch.results) : stored;
    if (batch && canRestore(batch)) {
      for (const frame of batch.frames) insertFrame(messages, frame);
      view = (view + batch.id) % VIEWS;
    }
    messages.push(message);
    count++;
    if (partsOf(message).some(signatureOf)) followThinking(partsOf(message).filter(signatureOf), remembered);
  }

  const results = noteResults(messages);
  return {
    messages,
    unbound,
    lostFrames,
    remember(frames, vanishes) {
      const batch = { id: frames.length > 0 ? randomInt(1, VIEWS) : 0, frames, results };
      const next = { batch, view: vanishes ? -1 : (view + batch.id) % VIEWS };
      memory.length = count;
      memory.push({ ...next, follows: gist(history, history.length), signatures: [], sender });
      return next;
    },
  };
}

function insertFrame(messages: Message[], frame: StoredFrame): void {
  let position = Math.max(messages.length - frame.back, 0);
  const next = messages[position];
  if (frame.part !== undefined && next?.role === "user" && typeof next.content !== "string") {
    messages[position] = {
      ...next,
      content: next.content.toSpliced(frame.part, 0, { type: "text", text: frame.text }),
    };
    return;
  }
  // A frame must not part a call from its result, even if the history was edited.
  while (messages[position]?.role === "tool") position++;
  messages.splice(position, 0, asMessage(frame));
}

function sealedFrames(message: Message): string | undefined {
  for (const { type, providerOptions } of partsOf(message)) {
    const sealed = providerOptions?.kernelframe?.frames;
    // The UI format copies a call's metadata to its result, which may belong to a later reply.
    if (typeof sealed === "string" && type !== "tool-result") return sealed;
  }
  return undefined;
}

/**
 * What identifies the last message before `end` after a trip through a database or the UI's format. It only
 * places frames: the server decides whether they are held.
 */
function gist(history: readonly Message[], end: number): string {
  while (history[end - 1]?.role === "tool") end--;
  const { role = "", content = "" } = history[end - 1] ?? {};
  if (typeof content === "string") return `${role}:${content}`;
  const pieces = content.map((part) =>
    part.type === "text" ? part.text : part.type === "tool-call" && part.toolCallId,
  );
  return `${role}:${pieces.filter(Boolean).join("")}`;
}
