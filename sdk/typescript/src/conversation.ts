import { randomUUID } from "node:crypto";

import { type Appended, Appender, type AppendOptions } from "./append.js";
import type { CallOptions } from "./deadline.js";
import { NoSafePlaceError, NotHeldError } from "./errors.js";
import { type Answer, Exchanger, type Host, type Plan } from "./exchange.js";
import type { Frame } from "./frame.js";
import * as pb from "./gen/kernelframe/v1/frame_service_pb.js";
import { Ledger } from "./ledger.js";
import { type FrameMessage, requireArray } from "./messages.js";
import { Misses } from "./misses.js";
import { decide, findPlace, type Place, type Target } from "./placing.js";
import { prepare, type PrepareOptions, type Turn } from "./prepare.js";
import { CallQueue } from "./queue.js";
import { buildRequest, type State, type Wake } from "./request.js";
import { type Sent, UsageWatch } from "./usage.js";

const { CHECKPOINTED, STATELESS_REDRAW, UNSPECIFIED: DEFAULT_POLICY } = pb.CachePolicy;

export interface FrameOptions extends Wake, CallOptions {}

/** @internal A frame, and where the caller must put it. */
export interface Placement extends Omit<Answer, "tokensSent"> {
  sent: Sent;
  place: Place;
  /** Some frames under the policy in effect are transient, whether or not this one is. */
  mayBeTransient: boolean;
}

/** One model's context: the frames issued for it, and the stream that they came from. */
export class Conversation {
  /** @internal Tells the pool that a call has ended. */
  onUsed: (() => void) | undefined;
  /** @internal The id in the pool, or else a name that no other conversation has. */
  readonly thread: string;
  /** @internal */
  readonly host: Host;
  /** @internal */
  readonly options: pb.Options;
  /** @internal */
  readonly misses: Misses;
  /** @internal */
  readonly usage: UsageWatch;
  readonly #ledger = new Ledger();
  readonly #queue = new CallQueue();
  readonly #appender = new Appender(this, this.#ledger);
  readonly #exchanger: Exchanger;
  /** Calls are numbered, so that `check` can tell whether the newest one got its frame. */
  #lastCall = 0;
  #lastAnswered = 0;
  #closeWhenDone = false;

  /** @internal */
  constructor(host: Host, options: pb.Options, thread: string = randomUUID()) {
    this.thread = thread;
    this.host = host;
    this.options = options;
    this.misses = new Misses(this.#ledger, host.warnings, options.resume);
    this.usage = new UsageWatch(host.warnings);
    this.#exchanger = new Exchanger(host, options, this.#ledger, this.misses);
  }

  /** @internal */
  get busy(): boolean {
    return this.#queue.busy;
  }

  /** @internal */
  get redraws(): boolean {
    return this.#policyFor() === STATELESS_REDRAW;
  }

  /**
   * Returns the frame to put after `messages`, the ones about to be sent. It is a delta only if they
   * hold every frame since the last keyframe. The state is read before this returns its promise.
   */
  async frame(state: State, messages: readonly unknown[], options: FrameOptions = {}): Promise<Frame> {
    const plan: Plan = { policy: this.#policyFor(), keepsAll: false, renews: false, decide: () => "user" };
    return (await this.#answer(state, messages, options, plan)).frame;
  }

  /**
   * Returns a copy of a provider's request that is ready to send, with the legend, the frame and the cache
   * markers. A kept frame is also added to the request's own list of messages.
   */
  prepare<Request extends object>(state: State, request: Request, options: PrepareOptions): Promise<Turn<Request>> {
    // Counted first, so that `check` also fails after a call that is refused.
    this.#lastCall++;
    return prepare(this, state, request, options);
  }

  /**
   * Gets a frame, and returns it with a copy of `messages` that has it in its place. An empty list gets a message, not
   * a string. The copy lacks the last call's transient frame, and gets no empty delta straight after a frame.
   */
  append(state: State, messages: readonly [string, ...string[]], options?: AppendOptions): Promise<Appended<string>>;
  append<Message>(
    state: State,
    messages: readonly Message[],
    options?: AppendOptions,
  ): Promise<Appended<Message | FrameMessage>>;
  append(state: State, messages: readonly unknown[], options: AppendOptions = {}): Promise<Appended<unknown>> {
    this.#lastCall++;
    return this.#appender.append(state, messages, options);
  }

  /** Throws a NotHeldError unless `messages` hold the kernel of the state that was last passed in. */
  check(messages: readonly unknown[]): void {
    requireArray(messages);
    const miss = this.#ledger.missOfNewest(messages) || (this.#lastAnswered === this.#lastCall ? "" : "frame_missing");
    if (miss) throw new NotHeldError(miss);
  }

  /** Closes the stream, once the calls in flight are done. A later call opens another. */
  close(): void {
    this.#closeWhenDone = this.busy;
    if (!this.busy) this.#exchanger.closeStream();
  }

  /** @internal Gets a frame and finds its place. The caller must then do what the outcome says. */
  async place(state: State, messages: readonly unknown[], target: Target, options: FrameOptions): Promise<Placement> {
    const keepsAll = target.traits.has("binds") && !target.clearing;
    const chosen = this.#policyFor(target);
    const policy = keepsAll && chosen === CHECKPOINTED ? DEFAULT_POLICY : chosen;
    const place = findPlace(messages, target);
    const renews = this.usage.needsKeyframe && !place.obstacle;
    const plan: Plan = { policy, keepsAll, renews, decide: (frame) => decide(frame, messages, place, target) };
    const { frame, outcome, tokensSent } = await this.#answer(state, messages, options, plan);
    if (outcome === "unplaced" && place.obstacle) {
      if (!target.allowStale) throw new NoSafePlaceError(place.obstacle);
      this.host.warnings.once("stale");
    }
    const hasNewKeyframe = !frame.isDelta && outcome !== "held" && outcome !== "unplaced";
    if (hasNewKeyframe) this.usage.needsKeyframe = false;
    return {
      frame,
      outcome,
      sent: { provider: target.provider, tokens: tokensSent, messages: messages.length, hasNewKeyframe },
      place,
      mayBeTransient: policy === CHECKPOINTED || policy === STATELESS_REDRAW,
    };
  }

  #policyFor(target?: Target): pb.CachePolicy {
    return this.usage.truncated || target?.keepsHistory || target?.truncates ? STATELESS_REDRAW : this.options.policy;
  }

  async #answer(state: State, messages: readonly unknown[], options: FrameOptions, plan: Plan): Promise<Answer> {
    const call = ++this.#lastCall;
    requireArray(messages);
    const request = buildRequest(state, options, this.options);
    const deadline = this.host.connection.begin(options);
    try {
      const answer = await this.#queue.enter(deadline, () =>
        this.#exchanger.exchange(request, messages, deadline, plan),
      );
      if (answer.outcome !== "unplaced") this.#lastAnswered = call;
      return answer;
    } finally {
      this.host.connection.finish(deadline);
      this.#queue.leave();
      if (this.#closeWhenDone) this.close();
      if (!this.busy) this.onUsed?.();
    }
  }
}
