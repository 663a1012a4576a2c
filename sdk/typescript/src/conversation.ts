import type { Connection } from "./connection.js";
import type { CallOptions, Deadline } from "./deadline.js";
import { type Miss, NotHeldError, RefusedError, UnavailableError } from "./errors.js";
import { type Frame, toFrame } from "./frame.js";
import * as pb from "./gen/kernelframe/v1/frame_service_pb.js";
import { collectTranscript, findMiss, kernelBlock, KEYFRAME_LEAD } from "./holding.js";
import { LookalikeSearch } from "./lookalike.js";
import { type FrameMessage, refuseOpenToolCall, requireArray } from "./messages.js";
import { addsNothing, findTransient, frameText } from "./placing.js";
import { buildRequest, setTranscript, type State, type Wake } from "./request.js";
import type { Stream } from "./stream.js";
import type { Cause, Warnings } from "./warnings.js";

const FIRST_BACKOFF_MS = 25;
const MAX_BACKOFF_MS = 1000;
/** The reasons for a keyframe which say that the server did not accept the request's base. */
const NOT_RESUMED = new Set([pb.KeyframeReason.OPEN, pb.KeyframeReason.NOT_HELD]);

// A conversation that is dropped without close() would keep its stream open on the server.
const abandoned = new FinalizationRegistry<Stream>((stream) => {
  stream.close();
});

export interface FrameOptions extends Wake, CallOptions {}

/** What `append` returns. */
export interface Appended<Message> {
  /** A new array: the messages given, less any earlier transient frame, then the frame. */
  messages: Message[];
  frame: Frame;
}

/** @internal What a conversation needs of its client. */
export interface Host {
  connection: Connection;
  warnings: Warnings;
  onLegend(legend: string): void;
}

/** @internal */
export interface Answer {
  frame: Frame;
  /** The frame says nothing new, and is to be left out of the messages. */
  redundant: boolean;
}

/** What a request says that the model holds. */
interface Claim {
  /** The kernel blocks that a delta would rest on. Empty if the request asks for a keyframe. */
  base: readonly string[];
  /** How the messages compare with the conversation's own record. */
  miss: Miss | "";
}

/** One model's context: the frames issued for it, and the stream that they came from. */
export class Conversation {
  /** @internal Tells the pool that a call has ended. */
  onUsed: (() => void) | undefined;
  /** @internal The pool had dropped an earlier conversation of this id, for lack of room. */
  replacesEvicted = false;
  /** @internal */
  readonly options: pb.Options;
  readonly #host: Host;
  #stream: Stream | undefined;
  /** The kernel blocks of the kept frames since the last kept keyframe, that keyframe first. */
  #kept: readonly string[] = [];
  /** The digest of what those compose to. Empty unless the open stream is known to have the same base. */
  #digest = "";
  /** The kernel block of the newest frame, if that was transient. */
  #transient: string | undefined;
  /** The transient frames that `append` last added and removed. A retry may pass the list from before it. */
  #appendedTransients: string[] = [];
  /** Held weakly, so that an idle conversation does not keep the text of its history in memory. */
  #lastSearch: WeakRef<LookalikeSearch> | undefined;
  /** Calls are numbered, so that `check` can tell whether the newest one got its frame. */
  #lastCall = 0;
  #lastAnswered = 0;
  #callsInFlight = 0;
  /** Resolves when every call made so far has ended. */
  #allEnded = Promise.resolve();
  #closeWhenDone = false;
  #missesInARow = 0;

  /** @internal */
  constructor(host: Host, options: pb.Options) {
    this.#host = host;
    this.options = options;
  }

  /** @internal */
  get busy(): boolean {
    return this.#callsInFlight > 0;
  }

  /** @internal */
  get redraws(): boolean {
    return this.options.policy === pb.CachePolicy.STATELESS_REDRAW;
  }

  /**
   * Returns the frame to put after `messages`, the ones about to be sent. It is a delta only if they
   * hold every frame since the last keyframe. The state is read before this returns its promise.
   */
  async frame(state: State, messages: readonly unknown[], options: FrameOptions = {}): Promise<Frame> {
    return (await this.answer(state, messages, options, false)).frame;
  }

  /** @internal Does the work of `frame`. If `mayLeaveOut`, the caller must leave out a redundant frame. */
  async answer(
    state: State,
    messages: readonly unknown[],
    options: FrameOptions,
    mayLeaveOut: boolean,
  ): Promise<Answer> {
    const call = ++this.#lastCall;
    requireArray(messages);
    const request = buildRequest(state, options);
    const deadline = this.#host.connection.begin(options);
    const earlierCalls = this.#allEnded;
    const turn = deadline.wait((resolve) => void earlierCalls.then(resolve));
    const exchange = turn.then(() => this.#exchange(request, messages, deadline, mayLeaveOut));
    this.#allEnded = exchange.catch(() => undefined).then(() => earlierCalls);
    this.#callsInFlight++;
    try {
      const answer = await exchange;
      this.#lastAnswered = call;
      return answer;
    } finally {
      this.#host.connection.finish(deadline);
      this.#callsInFlight--;
      if (this.#closeWhenDone) this.close();
      if (!this.busy) this.onUsed?.();
    }
  }

  /**
   * Gets a frame, and returns it with a copy of `messages` that ends in it. An empty list gets a message, not
   * a string. The copy lacks the last call's transient frame, and gets no empty delta straight after a frame.
   */
  append(state: State, messages: readonly [string, ...string[]], options?: FrameOptions): Promise<Appended<string>>;
  append<Message>(
    state: State,
    messages: readonly Message[],
    options?: FrameOptions,
  ): Promise<Appended<Message | FrameMessage>>;
  async append(state: State, messages: readonly unknown[], options: FrameOptions = {}): Promise<Appended<unknown>> {
    // Counted first, so that `check` also fails after a call that is refused below.
    this.#lastCall++;
    requireArray(messages);
    refuseOpenToolCall(messages);
    const asString = typeof messages.at(-1) === "string";
    const copy = this.redraws ? messages.filter((message) => !frameText(message)) : messages.slice();
    const removed = this.#removeTransient(copy);
    const { frame, redundant } = await this.answer(state, copy, options, true);
    if (!redundant) copy.push(asString ? frame.text : { role: "user", content: frame.text });
    this.#appendedTransients = frame.transient && !redundant && !this.redraws ? [frame.text, ...removed] : removed;
    return { messages: copy, frame };
  }

  /** Throws a NotHeldError unless `messages` hold the kernel of the state that was last passed in. */
  check(messages: readonly unknown[]): void {
    requireArray(messages);
    const kept = this.#transient?.startsWith(KEYFRAME_LEAD) ? [] : this.#kept;
    const issued = this.#transient === undefined ? kept : [...kept, this.#transient];
    const answered = this.#lastAnswered === this.#lastCall;
    const miss = findMiss(issued, messages, this.#search()) || (answered ? "" : "frame_missing");
    if (miss) throw new NotHeldError(miss);
  }

  /** Closes the stream, once the calls in flight are done. A later call opens another. */
  close(): void {
    this.#closeWhenDone = this.busy;
    if (this.busy) return;
    this.#stream?.close();
    this.#stream = undefined;
  }

  #search(): LookalikeSearch {
    let search = this.#lastSearch?.deref();
    if (!search) this.#lastSearch = new WeakRef((search = new LookalikeSearch()));
    return search;
  }

  /** Takes the transient frame of an earlier `append` out of `messages`, and returns its text in a list. */
  #removeTransient(messages: unknown[]): string[] {
    // If the kept frames are held already, a message with the same text is one of them.
    if (this.#appendedTransients.length === 0 || !findMiss(this.#kept, messages, this.#search())) return [];
    const position = findTransient(this.#appendedTransients, messages);
    return position < 0 ? [] : messages.splice(position, 1).flatMap((message) => frameText(message) ?? []);
  }

  async #exchange(
    request: pb.FrameStreamRequest,
    messages: readonly unknown[],
    deadline: Deadline,
    mayLeaveOut: boolean,
  ): Promise<Answer> {
    const search = this.#search();
    let resume = this.options.resume && !this.redraws;
    for (let backoffMs = 0; ; backoffMs = Math.min(2 * backoffMs || FIRST_BACKOFF_MS, MAX_BACKOFF_MS)) {
      const reused = this.#stream?.open ? this.#stream : undefined;
      const stream = reused ?? (await this.#openStream());
      request.options = reused ? undefined : this.options;
      const claim = this.#claim(request, messages, resume, search);
      let response: pb.FrameStreamResponse | undefined;
      try {
        response = await stream.exchange(request, deadline);
        // Other code may have changed the messages during the wait. If so, drop the delta and ask again.
        if (response.kind === pb.FrameKind.DELTA && findMiss(claim.base, messages, search)) {
          this.#digest = "";
          continue;
        }
        if (response.legend) this.#host.onLegend(response.legend);
        const resumed = claim.base.length > 0 && !NOT_RESUMED.has(response.reason);
        const frame = toFrame(response, resumed ? "" : claim.miss);
        const redundant = mayLeaveOut && addsNothing(frame.text, messages);
        this.#noteMiss(frame, messages, search);
        this.#record(frame, claim.base, redundant);
        return { frame, redundant };
      } catch (failure) {
        if (failure instanceof UnavailableError) this.#host.connection.redialAfterSilence(stream);
        // The answer may still come, and must never be read as the next call's.
        stream.cancel();
        if (response || deadline.ended) throw failure;
        if (failure instanceof RefusedError) {
          // This server's limits may be lower than the default ones, and the state alone may still fit.
          if (failure.code !== "RESOURCE_EXHAUSTED" || !request.transcript?.frames.length) throw failure;
          resume = false;
        }
        deadline.lastFailure = failure as Error;
      }
      await deadline.sleep(backoffMs * (0.5 + Math.random() / 2));
    }
  }

  async #openStream(): Promise<Stream> {
    this.#digest = "";
    this.#stream = await this.#host.connection.openStream();
    abandoned.unregister(this);
    abandoned.register(this, this.#stream, this);
    return this.#stream;
  }

  /** Sets the request's `holds` or, where the record does not serve and `resume` allows it, its transcript. */
  #claim(
    request: pb.FrameStreamRequest,
    messages: readonly unknown[],
    resume: boolean,
    search: LookalikeSearch,
  ): Claim {
    const miss = findMiss(this.#kept, messages, search);
    if (miss) this.#digest = "";
    request.holds = this.#digest;
    request.transcript = undefined;
    if (this.#digest) return { base: this.#kept, miss };
    if (!resume) return { base: [], miss };
    const blocks = miss ? collectTranscript(messages, search).blocks : this.#kept;
    // The blocks become the record, so they must pass its scan, which is stricter about white space.
    return { base: setTranscript(request, miss && findMiss(blocks, messages, search) ? [] : blocks), miss };
  }

  #record(frame: Frame, base: readonly string[], redundant: boolean): void {
    const added = redundant ? [] : [kernelBlock(frame.text)];
    this.#transient = frame.transient ? added[0] : undefined;
    if (frame.transient) {
      if (frame.isDelta) this.#kept = base;
    } else {
      this.#kept = frame.isDelta ? [...base, ...added] : added;
      this.#digest = frame.digest;
    }
  }

  #noteMiss(frame: Frame, messages: readonly unknown[], search: LookalikeSearch): void {
    const firstFrame = this.#kept.length === 0;
    const missed = frame.miss && !this.redraws;
    this.#missesInARow = missed && !firstFrame ? this.#missesInARow + 1 : 0;
    if (missed) this.#host.warnings.note(this.#causeOfMiss(messages, search), this.#missesInARow, firstFrame);
  }

  #causeOfMiss(messages: readonly unknown[], search: LookalikeSearch): Cause {
    if (this.replacesEvicted && this.#kept.length === 0) return "fullPool";
    const { blocks, miss } = collectTranscript(messages, search);
    if (miss === "foreign_frame") return "unknownShape";
    const own = new Set([...this.#kept, this.#transient]);
    return this.options.resume || blocks.every((block) => own.has(block)) ? "notKept" : "otherProcess";
  }
}
