import type { ModelMessage } from "ai" with { "resolution-mode": "import" };

import type { Conversation } from "./conversation.js";
import type { CallOptions } from "./deadline.js";
import type { Frame } from "./frame.js";
import type { State, Wake } from "./request.js";

export interface PrepareFramesOptions extends CallOptions {
  /** Gives each step's panes and clock. */
  wake?: () => Wake | PromiseLike<Wake>;
  /** Sees each frame before the model does. */
  onFrame?: (frame: Frame) => void;
}

/** A frame that was sent, and where it stood in the caller's own history. */
interface Kept {
  text: string;
  /** How many of the caller's messages came before it. */
  position: number;
  /** The `gist` of the message just before it. */
  follows: string;
}

// The AI SDK forgets what prepareStep adds, after the step (version 6) or the call (version 7).
const keptFrames = new WeakMap<Conversation, readonly Kept[]>();

/**
 * Returns a `prepareStep` for `generateText`, `streamText` or `ToolLoopAgent`. Before each model call
 * it puts the conversation's earlier frames back where they stood, and a new one last. The history
 * that the caller stores needs no frames in it.
 */
export function prepareFrames(
  conversation: Conversation,
  readState: () => State | PromiseLike<State>,
  { wake, onFrame, timeoutMs, signal }: PrepareFramesOptions = {},
): (step: { messages: readonly ModelMessage[] }) => Promise<{ messages: ModelMessage[] }> {
  return async (step) => {
    const state = await readState();
    const extras = await wake?.();
    const earlier = keptFrames.get(conversation) ?? [];
    const history = withoutFrames(step.messages, earlier);
    const kept = stillInPlace(earlier, history);
    const messages = weave(history, kept);
    const frame = await conversation.frame(state, messages, { ...extras, timeoutMs, signal });
    keptFrames.set(conversation, [
      ...kept,
      { text: frame.text, position: history.length, follows: gist(history.at(-1)) },
    ]);
    onFrame?.(frame);
    return { messages: [...messages, asMessage(frame)] };
  };
}

function asMessage({ text }: { text: string }): ModelMessage {
  return { role: "user", content: text };
}

/** Takes our frames out of the history: AI SDK 7 passes back those of earlier steps, and a caller may store some. */
function withoutFrames(messages: readonly ModelMessage[], frames: readonly Kept[]): ModelMessage[] {
  const texts = new Set(frames.map(({ text }) => text));
  return messages.filter(({ role, content }) => {
    if (role !== "user") return true;
    if (typeof content === "string") return !texts.has(content);
    return !(content.length === 1 && content[0]?.type === "text" && texts.has(content[0].text));
  });
}

/**
 * Returns the frames that come before the first change to the history. A frame at its very end was
 * never answered, and one before a tool message would part a call from its result.
 */
function stillInPlace(frames: readonly Kept[], history: readonly ModelMessage[]): readonly Kept[] {
  const moved = frames.findIndex(
    ({ position, follows }) =>
      position >= history.length || history[position]?.role === "tool" || gist(history[position - 1]) !== follows,
  );
  return moved < 0 ? frames : frames.slice(0, moved);
}

/**
 * What identifies a message after a trip through a database or the UI's message format, and after its
 * tool output is cleared. It only places frames: the conversation decides whether they are held.
 */
function gist(message: ModelMessage | undefined): string {
  if (!message) return "";
  const { role, content } = message;
  if (typeof content === "string") return `${role}:${content}`;
  const pieces = content.map((part) =>
    part.type === "text" ? part.text : "toolCallId" in part ? part.toolCallId : "",
  );
  return `${role}:${(role === "tool" ? pieces.sort() : pieces).join("")}`;
}

function weave(history: readonly ModelMessage[], frames: readonly Kept[]): ModelMessage[] {
  const before = new Map(frames.map((frame) => [frame.position, frame]));
  return history.flatMap((message, position) => {
    const frame = before.get(position);
    return frame ? [asMessage(frame), message] : [message];
  });
}
