// Puts a frame in a copy of the caller's messages, and takes out the frames that were for one request only.
import type { Conversation, FrameOptions } from "./conversation.js";
import type { Frame } from "./frame.js";
import type { Ledger } from "./ledger.js";
import { at, guessProvider, hasSignedThinking, refuseOpenToolCall, requireArray } from "./messages.js";
import type { Provider } from "./models.js";
import {
  insertUserText,
  needsOpener,
  OPENER,
  type PlacingOptions,
  systemMessage,
  type Target,
  targetOf,
} from "./placing.js";
import type { State } from "./request.js";
import { findTransient, framesNewestFirst, type Standing, without } from "./transient.js";

export interface AppendOptions extends FrameOptions, PlacingOptions {
  /** Unset: it is told from the shape of the messages. */
  provider?: Provider | undefined;
  /** The model's name, on which the place of a frame may depend. */
  model?: string | undefined;
}

/** What `append` returns. */
export interface Appended<Message> {
  /** A new array: the messages given, less any earlier transient frame, with the frame in its place. */
  messages: Message[];
  frame: Frame;
  /** The frame had no safe place, and `allowStale` let the messages go without it. */
  stale: boolean;
}

/** @internal */
export class Appender {
  /** The transient frames that were last added and removed. A retry may pass the list from before that. */
  #transients: string[] = [];
  /** Reasoning has been bound to a frame that would have been taken out, so every frame is kept. */
  #bound = false;

  constructor(
    private readonly conversation: Conversation,
    private readonly ledger: Ledger,
  ) {}

  async append(state: State, messages: readonly unknown[], options: AppendOptions): Promise<Appended<unknown>> {
    requireArray(messages);
    refuseOpenToolCall(messages);
    let target = targetOf(options.provider ?? guessProvider(messages), options.model, options);
    const { redraws } = this.conversation;
    let removed = target.traits.has("binds") || this.#bound ? [] : this.#findOutdated(messages, target, redraws);
    const oldest = removed.at(-1);
    // Only some of OpenAI's models bind their reasoning items, and with no name this may be one of them.
    const mayBind = (message: unknown) =>
      hasSignedThinking(message) || (target.unnamed && at(message, "type") === "reasoning");
    if (oldest && messages.slice(oldest.message).some(mayBind)) [this.#bound, removed] = [true, []];
    if (this.#bound) target = { ...target, traits: new Set(target.traits).add("binds") };

    const copy = without(messages, removed);
    const { frame, outcome, place } = await this.conversation.place(state, copy, target, options);
    if (outcome === "system") copy.splice(place.end, 0, systemMessage(frame.text, target));
    if (outcome === "user") {
      const opens = target.traits.has("alternates") && needsOpener(frame, copy, place);
      const index = opens ? insertUserText(copy, place.index, OPENER, target) : place.index;
      if (typeof messages.at(-1) === "string") copy.push(frame.text);
      else insertUserText(copy, index, frame.text, target);
    }
    const added = frame.transient && (outcome === "user" || outcome === "system") ? [frame.text] : [];
    this.#transients = redraws ? [] : [...added, ...removed.map(({ text }) => text)];
    return { messages: copy, frame, stale: outcome === "unplaced" };
  }

  /** Finds the frames to take out, newest first. */
  #findOutdated(messages: readonly unknown[], target: Target, redraws: boolean): Standing[] {
    // If the kept frames are held already, a message with the same text is one of them.
    if (!redraws && (this.#transients.length === 0 || !this.ledger.missOfKept(messages))) return [];
    const frames = framesNewestFirst(messages, target.traits.has("alternates"));
    return redraws ? [...frames] : findTransient(this.#transients, frames);
  }
}
