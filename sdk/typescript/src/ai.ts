import type { ModelMessage } from "ai" with { "resolution-mode": "import" };

import type { Conversation } from "./conversation.js";
import type { CallOptions } from "./deadline.js";
import type { Frame } from "./frame.js";
import { soleText } from "./holding.js";
import { frameText } from "./placing.js";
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
const sentFrames = new WeakMap<Conversation, { kept: readonly Kept[]; transient: readonly string[] }>();

/**
 * Returns a `prepareStep` for `generateText`, `streamText` or `ToolLoopAgent`. Before each model call
 * it puts the conversation's kept frames back where they stood, and a new one last. The history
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
    const earlier = sentFrames.get(conversation) ?? { kept: [], transient: [] };
    const history = conversation.redraws
      ? step.messages.filter((message) => !frameText(message))
      : withoutFrames(step.messages, [...earlier.kept.map(({ text }) => text), ...earlier.transient]);
    let kept = stillInPlace(earlier.kept, history);
    const options = { ...extras, timeoutMs, signal };
    const { frame, redundant } = await conversation.answer(state, weave(history, kept), options, true);
    if (!frame.transient && !redundant) {
      // A keyframe replaces the frames that were never answered.
      if (!frame.isDelta) kept = kept.filter(({ position }) => position < history.length);
      kept = [...kept, { text: frame.text, position: history.length, follows: gist(history.at(-1)) }];
    }
    const transient = frame.transient && !redundant ? [frame.text] : [];
    sentFrames.set(conversation, { kept, transient });
    onFrame?.(frame);
    return { messages: [...weave(history, kept), ...transient.map(asMessage)] };
  };
}

function asMessage(text: string): ModelMessage {
  return { role: "user", content: text };
}

/** Takes our frames out of the history: AI SDK 7 passes back those of earlier steps, and a caller may store some. */
function withoutFrames(messages: readonly ModelMessage[], frames: readonly string[]): ModelMessage[] {
  const texts = new Set<string | undefined>(frames);
  return messages.filter((message) => message.role !== "user" || !texts.has(soleText(message)));
}

/**
 * Returns the frames that come before the first change to the history. One before a tool message
 * would part a call from its result.
 */
function stillInPlace(frames: readonly Kept[], history: readonly ModelMessage[]): readonly Kept[] {
  const moved = frames.findIndex(
    ({ position, follows }) =>
      position > history.length || history[position]?.role === "tool" || gist(history[position - 1]) !== follows,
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
  const woven = frames.flatMap(({ text, position }, i) => [
    ...history.slice(frames[i - 1]?.position ?? 0, position),
    asMessage(text),
  ]);
  return woven.concat(history.slice(frames.at(-1)?.position ?? 0));
}
