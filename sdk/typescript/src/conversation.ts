import type { Connection } from "./connection.js";
import type { CallOptions, Deadline } from "./deadline.js";
import { NotHeldError, RefusedError, UnavailableError } from "./errors.js";
import { type Frame, toFrame } from "./frame.js";
import * as pb from "./gen/kernelframe/v1/frame_service_pb.js";
import { findMiss, kernelBlock } from "./holding.js";
import { type FrameMessage, refuseOpenToolCall, requireArray } from "./messages.js";
import { buildRequest, type State, type Wake } from "./request.js";
import type { Stream } from "./stream.js";

const MISSES_BEFORE_WARNING = 3;
const FIRST_BACKOFF_MS = 25;
const MAX_BACKOFF_MS = 1000;

// A conversation that is dropped without close() would keep its stream open on the server.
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
  /** Calls are numbered, so that `check` can tell whether the newest one got its frame. */
  #lastCall = 0;
  #lastAnswered = 0;
  #callsInFlight = 0;
  /** Resolves when every call made so far has ended. */
  #allEnded = Promise.resolve();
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
    return this.#callsInFlight > 0;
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
    const earlierCalls = this.#allEnded;
    const turn = deadline.wait((resolve) => void earlierCalls.then(resolve));
    const answer = turn.then(() => this.#exchange(request, messages, deadline));
    this.#allEnded = answer.catch(() => undefined).then(() => earlierCalls);
    this.#callsInFlight++;
    try {
      const frame = await answer;
      this.#lastAnswered = call;
      return frame;
    } finally {
      this.#host.connection.finish(deadline);
      this.#callsInFlight--;
      if (this.#closeWhenDone) this.close();
      if (!this.busy) this.onUsed?.();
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
    // Counted first, so that `check` also fails after a call that is refused below.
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

  async #exchange(request: pb.FrameStreamRequest, messages: readonly unknown[], deadline: Deadline): Promise<Frame> {
    let miss = findMiss(this.#issued, messages);
    for (let backoffMs = 0; ; backoffMs = Math.min(2 * backoffMs || FIRST_BACKOFF_MS, MAX_BACKOFF_MS)) {
      const reused = this.#stream?.open ? this.#stream : undefined;
      const stream = reused ?? (await this.#openStream());
      request.options = reused ? undefined : this.options;
      request.holds = reused && !miss ? this.#digest : "";
      let response: pb.FrameStreamResponse | undefined;
      try {
        response = await stream.exchange(request, deadline);
        // Other code may have changed the messages during the wait. If so, drop the delta and ask for a keyframe.
        const isDelta = response.kind === pb.FrameKind.DELTA;
        if (isDelta) miss = findMiss(this.#issued, messages);
        if (isDelta && miss) continue;
        if (response.legend) this.#host.onLegend(response.legend);
        return this.#record(toFrame(response, miss));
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

  #record(frame: Frame): Frame {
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
