// Puts the stored frames back among the caller's messages, and takes out thinking that has lost its frames.
import { textsOf } from "../holding.js";
import type { Target } from "../placing.js";
import { restoreResults } from "./results.js";
import type { Batch, Sealer, StoredFrame } from "./stamp.js";

type Options = Partial<Record<string, Partial<Record<string, unknown>>>>;

/** What the SDK's model messages and a provider's prompt have in common. */
export interface Message {
  role: string;
  content: string | readonly Part[];
  providerOptions?: Options | undefined;
}

export interface Part {
  type: string;
  text?: string;
  toolCallId?: string;
  providerExecuted?: boolean;
  output?: { type: string } | undefined;
  providerOptions?: Options | undefined;
}

/** A batch that this process sent. It serves where a call failed, or the reply has no stamp. */
interface Remembered {
  batch: Batch;
  /** The `gist` of the messages before the reply. */
  follows: string;
  /** The view of those messages. */
  viewBefore: number;
  /** The view of the prompt, and the signatures of the thinking that is known to have answered it. */
  view: number;
  signatures: string[];
  /** The `prepareStep` that sent it. */
  sender: symbol;
}

/** By how many of the caller's messages came before. Only user and assistant messages count: the UI format merges tool messages. */
export type Memory = Map<number, Remembered>;

export interface Weaving {
  memory: Memory;
  sealer: Sealer;
  sender: symbol;
  target: Target;
}

export interface Woven {
  messages: Message[];
  droppedThinking: boolean;
  /** Some stamp could not be opened. */
  lostFrames: boolean;
  /** The frames that were sent after these very messages, and never answered. They are not in `messages`. */
  unanswered: readonly StoredFrame[];
  /** Notes the frames that now follow, and returns the view with them. If one `vanishes`, no later view is equal. */
  remember(batch: Batch, vanishes: boolean): number;
}

/** A "view" names the frames and the thinking in a prompt. It is a sum of random numbers, so any loss changes it. */
export const VIEWS = 2 ** 47;

export function weave(given: readonly Message[], { memory, sealer, sender, target }: Weaving): Woven {
  const binds = target.traits.has("binds");
  // AI SDK 7 passes back the messages that the last step returned.
  const history = given.filter((message) => !isWoven(message));
  const lastFromUser = history.findLastIndex(({ role }) => role === "user" || role === "tool");
  const messages: Message[] = [];
  let view = 0;
  let count = 0;
  let droppedThinking = false;
  let lostFrames = false;

  function recall(position: number): Remembered | undefined {
    const remembered = memory.get(count);
    if (!remembered || remembered.follows === gist(history, position)) return remembered;
    forgetFrom(memory, count);
    return undefined;
  }

  let position = -1;
  for (const stored of history) {
    position++;
    if (stored.role !== "assistant") {
      messages.push(stored);
      if (stored.role === "user") count++;
      continue;
    }
    const sealed = sealedFrames(stored);
    const remembered = sealed === undefined ? recall(position) : undefined;
    const batch = sealed === undefined ? remembered?.batch : sealer.open(sealed, count);
    if (sealed !== undefined && !batch) lostFrames = true;
    const message = batch?.results ? restoreResults(messages, stored, batch.results, binds) : stored;
    const parts = typeof message.content === "string" ? [] : message.content;
    if (batch && canRestore(batch, target, position < lastFromUser)) {
      insertFrames(messages, batch.frames);
      view = (view + batch.id) % VIEWS;
    }
    count++;

    const thinking = binds ? parts.filter(isSigned) : [];
    // Only within one call is an unstamped reply sure to be the answer to our prompt, and not another process's.
    if (remembered && remembered.sender === sender && endsInItsResults(history, position)) {
      remembered.signatures = thinking.flatMap((part) => signatureOf(part) ?? []);
    }
    if (areBound(thinking, view, remembered)) {
      messages.push(message);
      // Later thinking is bound to this thinking too.
      if (thinking.length > 0) view = (3 * view + 1) % VIEWS;
    } else {
      droppedThinking = true;
      const content = parts.filter((part) => !thinking.includes(part));
      if (content.length > 0) messages.push({ ...message, content });
    }
  }

  // Two threads can end alike, but only this one has this view, unless it has no frames yet.
  const awaiting = recall(history.length);
  const isOwn = view !== 0 && awaiting?.viewBefore === view;

  return {
    messages,
    droppedThinking,
    lostFrames,
    unanswered: isOwn ? awaiting.batch.frames : [],
    remember(batch, vanishes) {
      const next = vanishes ? -1 : (view + batch.id) % VIEWS;
      forgetFrom(memory, count);
      memory.set(count, {
        batch,
        follows: gist(history, history.length),
        viewBefore: view,
        view: next,
        signatures: [],
        sender,
      });
      return next;
    },
  };
}

/** The thread may have moved to a model that refuses a system message there, or would never clear it. */
function canRestore({ frames, unencrypted }: Batch, target: Target, clearedSince: boolean): boolean {
  for (const { role } of frames) {
    if (role === "system" && !(target.allowSystem && target.traits.has("system_turns"))) return false;
    if (role === "cleared" && (!target.clearing || (unencrypted && !clearedSince))) return false;
  }
  return true;
}

function areBound(thinking: readonly Part[], view: number, remembered: Remembered | undefined): boolean {
  for (const part of thinking) {
    if (part.providerOptions?.kernelframe?.view === view) continue;
    if (remembered?.view !== view || !remembered.signatures.includes(signatureOf(part) ?? "")) return false;
  }
  return true;
}

export function insertFrames(messages: Message[], frames: readonly StoredFrame[]): void {
  for (const frame of frames) {
    if (frame.back === 0) {
      messages.push(asMessage(frame));
      continue;
    }
    let position = Math.max(messages.length - frame.back, 0);
    // A frame must not part a call from its result, even if the history was edited.
    while (messages[position]?.role === "tool") position++;
    messages.splice(position, 0, asMessage(frame));
  }
}

export function asMessage({ role, text }: Omit<StoredFrame, "back">, transient = false): Message {
  const kernelframe = { woven: true, transient };
  if (role === "user") return { role, content: text, providerOptions: { kernelframe } };
  const clearing = role === "cleared" && { anthropic: { clearAt: "next_user_message" } };
  return { role: "system", content: text, providerOptions: { kernelframe, ...clearing } };
}

/** AI SDK 7 refuses a system message from `prepareStep`, so such a frame passes through it as the user's. */
export function forStep(message: Message): Message {
  if (message.role !== "system" || !isWoven(message)) return message;
  const { providerOptions } = message;
  const kernelframe = { ...providerOptions?.kernelframe, system: true };
  return { ...message, role: "user", providerOptions: { ...providerOptions, kernelframe } };
}

/** Undoes `forStep`, and gives a frame the form that a provider's prompt needs. */
export function forProvider(message: Message): Message {
  if (message.role !== "user" || !isWoven(message)) return message;
  const { content, providerOptions } = message;
  if (providerOptions?.kernelframe?.system)
    return { role: "system", content: textsOf(message).join(""), providerOptions };
  return typeof content === "string"
    ? { role: "user", content: [{ type: "text", text: content }], providerOptions }
    : message;
}

export function isWoven(message: Message | undefined): boolean {
  return message?.providerOptions?.kernelframe?.woven === true;
}

function sealedFrames({ content }: Message): string | undefined {
  for (const { type, providerOptions } of typeof content === "string" ? [] : content) {
    const sealed = providerOptions?.kernelframe?.frames;
    // The UI format copies a call's metadata to its result, which may belong to a later reply.
    if (typeof sealed === "string" && type !== "tool-result") return sealed;
  }
  return undefined;
}

/** Returns the signature of Claude's thinking, under whichever provider's name it came. */
function signatureOf({ type, providerOptions }: Part): string | undefined {
  if (type !== "reasoning") return undefined;
  for (const provider in providerOptions) {
    const options = providerOptions[provider];
    const signature = options?.signature ?? options?.redactedData ?? options?.redactedContent;
    if (typeof signature === "string") return signature;
  }
  return undefined;
}

function isSigned(part: Part): boolean {
  return signatureOf(part) !== undefined;
}

function endsInItsResults(history: readonly Message[], position: number): boolean {
  return history.findLastIndex(({ role }) => role !== "tool") === position;
}

function forgetFrom(memory: Memory, count: number): void {
  for (const key of memory.keys()) if (key >= count) memory.delete(key);
}

/**
 * What identifies the last message before `end` after a trip through a database or the UI's format. It only
 * places frames: the conversation decides whether they are held.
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
