import type { Connection } from "./connection.js";
import type { CallOptions, Deadline } from "./deadline.js";
import { type Miss, NotHeldError, RefusedError, UnavailableError } from "./errors.js";
import { type Frame, toFrame } from "./frame.js";
import * as pb from "./gen/kernelframe/v1/frame_service_pb.js";
import { findMiss, kernelBlock } from "./holding.js";
import { type FrameMessage, refuseOpenToolCall, requireArray } from "./messages.js";
import { buildRequest, type State, type Wake } from "./request.js";
import type { Stream } from "./stream.js";

const MISSES_BEFORE_WARNING = 3;
const FIRST_BACKOFF_MS = 25;
const MAX_BACKOFF_MS = 1000;

// A conversation that is dropped without close() would keep its place on the server.
const abandoned = new FinalizationRegistry<Stream>((stream) => {
  stream.close();
});

export interface FrameOptions extends Wake, CallOptions {}

/** What `append` returns. */
export interface Appended<Message> {
  /** A new array: the messages given, then the frame. */
  messages: Message[];
  frame: Frame;
}

/** @internal What a conversation needs of its client. */
export interface Host {
  connection: Connection;
  warn(message: string): void;
  onLegend(legend: string): void;
}

/** One model's context: the frames issued for it, and the stream that they came from. */
export class Conversation {
  /** @internal Tells the pool that a call has ended. */
  onUsed: (() => void) | undefined;
  /** @internal */
  readonly options: pb.Options;
  readonly #host: Host;
  #stream: Stream | undefined;
  /** The kernel blocks since the last keyframe, that keyframe first. */
  #issued: string[] = [];
  #digest = "";
  #lastCall = 0;
  #lastAnswered = 0;
  /** Whose turn is next. Undefined while no call is in flight. */
  #queue: Set<() => void> | undefined;
  #closeWhenDone = false;
  #missesInARow = 0;
  #warned = false;

  /** @internal */
  constructor(host: Host, options: pb.Options) {
    this.#host = host;
    this.options = options;
  }

  /** @internal */
  get busy(): boolean {
    return this.#queue !== undefined;
  }

  /**
   * Returns the frame to put after `messages`, the ones about to be sent. It is a delta only if they
   * hold every frame since the last keyframe. The state is read before this returns its promise.
   */
  async frame(state: State, messages: readonly unknown[], options: FrameOptions = {}): Promise<Frame> {
    const call = ++this.#lastCall;
    requireArray(messages);
    const request = buildRequest(state, options);
    const deadline = this.#host.connection.begin(options);
    let hasTurn = !this.#queue;
    const queue = (this.#queue ??= new Set());
    let takeTurn: (() => void) | undefined;
    try {
      if (!hasTurn) {
        await deadline.wait((resolve: (value: undefined) => void) => {
          takeTurn = () => {
            hasTurn = true;
            resolve(undefined);
          };
          queue.add(takeTurn);
        });
      }
      const frame = await this.#exchange(request, findMiss(this.#issued, messages), deadline);
      this.#lastAnswered = call;
      return frame;
    } finally {
      this.#host.connection.finish(deadline);
      if (takeTurn) queue.delete(takeTurn);
      if (hasTurn) this.#passTurn(queue);
    }
  }

  /** Gets a frame, and returns it with a copy of `messages` that ends in it. An empty list gets a message, not a string. */
  append(state: State, messages: readonly [string, ...string[]], options?: FrameOptions): Promise<Appended<string>>;
  append<Message>(
    state: State,
    messages: readonly Message[],
    options?: FrameOptions,
  ): Promise<Appended<Message | FrameMessage>>;
  async append(state: State, messages: readonly unknown[], options?: FrameOptions): Promise<Appended<unknown>> {
    // A refusal here leaves the last frame out of date too.
    this.#lastCall++;
    requireArray(messages);
    refuseOpenToolCall(messages);
    const copy = messages.slice();
    const frame = await this.frame(state, copy, options);
    copy.push(typeof copy.at(-1) === "string" ? frame.text : { role: "user", content: frame.text });
    return { messages: copy, frame };
  }

  /** Throws a NotHeldError unless `messages` hold the kernel of the state that was last passed in. */
  check(messages: readonly unknown[]): void {
    requireArray(messages);
    const miss = findMiss(this.#issued, messages) || (this.#lastAnswered === this.#lastCall ? "" : "frame_missing");
    if (miss) throw new NotHeldError(miss);
  }

  /** Closes the stream, once the calls in flight are done. A later call opens another, with a keyframe. */
  close(): void {
    this.#closeWhenDone = this.busy;
    if (this.busy) return;
    this.#stream?.close();
    this.#stream = undefined;
  }

  #passTurn(queue: Set<() => void>): void {
    for (const takeTurn of queue) {
      queue.delete(takeTurn);
      takeTurn();
      return;
    }
    this.#queue = undefined;
    if (this.#closeWhenDone) this.close();
    this.onUsed?.();
  }

  async #exchange(request: pb.FrameStreamRequest, miss: Miss | "", deadline: Deadline): Promise<Frame> {
    for (let backoffMs = 0; ; backoffMs = Math.min(2 * backoffMs || FIRST_BACKOFF_MS, MAX_BACKOFF_MS)) {
      const reused = this.#stream?.open ? this.#stream : undefined;
      const stream = reused ?? (await this.#openStream());
      request.options = reused ? undefined : this.options;
      request.holds = reused && !miss ? this.#digest : "";
      let response: pb.FrameStreamResponse | undefined;
      try {
        response = await stream.exchange(request, deadline);
        return this.#record(response, toFrame(response, miss, request.holds !== ""));
      } catch (failure) {
        if (failure instanceof UnavailableError) this.#host.connection.redialAfterSilence(stream);
        // The answer may still come, and must never be read as the next call's.
        stream.cancel();
        if (response || deadline.ended || failure instanceof RefusedError) throw failure;
        deadline.lastFailure = failure as Error;
      }
      await deadline.sleep(backoffMs * (0.5 + Math.random() / 2));
    }
  }

  async #openStream(): Promise<Stream> {
    this.#stream = await this.#host.connection.openStream();
    abandoned.unregister(this);
    abandoned.register(this, this.#stream, this);
    return this.#stream;
  }

  #record({ legend }: pb.FrameStreamResponse, frame: Frame): Frame {
    if (legend) this.#host.onLegend(legend);
    const missed = frame.miss && this.#issued.length > 0 && this.options.policy !== pb.CachePolicy.STATELESS_REDRAW;
    this.#missesInARow = missed ? this.#missesInARow + 1 : 0;
    if (frame.isDelta) this.#issued.push(kernelBlock(frame.text));
    else this.#issued = [kernelBlock(frame.text)];
    this.#digest = frame.digest;
    if (this.#missesInARow === MISSES_BEFORE_WARNING && !this.#warned) {
      this.#warned = true;
      this.#host.warn(
        `${MISSES_BEFORE_WARNING} keyframes in a row were needed because the messages did not hold the earlier frames (${frame.miss}). ` +
          "Keep each frame in the history, unchanged, at the start of a user message.",
      );
    }
    return frame;
  }
}
