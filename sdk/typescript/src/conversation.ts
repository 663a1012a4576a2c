import type { Connection } from "./connection.js";
import type { CallOptions, Deadline } from "./deadline.js";
import { type Miss, NoSafePlaceError, NotHeldError, RefusedError, UnavailableError } from "./errors.js";
import { type Frame, toFrame } from "./frame.js";
import * as pb from "./gen/kernelframe/v1/frame_service_pb.js";
import { collectTranscript, findMiss, kernelBlock, KEYFRAME_LEAD, textsOf } from "./holding.js";
import { LookalikeSearch } from "./lookalike.js";
import {
  clears,
  type FrameMessage,
  guessProvider,
  hasSignedThinking,
  refuseOpenToolCall,
  requireArray,
} from "./messages.js";
import type { Provider } from "./models.js";
import {
  decide,
  findPlace,
  insertUserText,
  needsOpener,
  OPENER,
  type Outcome,
  type Place,
  type PlacingOptions,
  systemMessage,
  type Target,
  targetOf,
} from "./placing.js";
import { prepare, type PrepareOptions, type Turn } from "./prepare.js";
import { buildRequest, setTranscript, type State, type Wake } from "./request.js";
import type { Stream } from "./stream.js";
import { findTransient, framesNewestFirst, type Standing, without } from "./transient.js";
import type { Usage } from "./usage.js";
import type { Cause, Warnings } from "./warnings.js";

const FIRST_BACKOFF_MS = 25;
const MAX_BACKOFF_MS = 1000;
const FIRST_FORMAT_WITH_CUTS = 2;
/** A prompt this long can be cached by every model that has a cache. */
const CACHEABLE_TOKENS = 4096;
const COLD_TURNS_BEFORE_WARNING = 4;
const { CHECKPOINTED, STATELESS_REDRAW, UNSPECIFIED: DEFAULT_POLICY } = pb.CachePolicy;
/** The reasons for a keyframe which say that the server did not accept the request's base. */
const NOT_RESUMED = new Set([pb.KeyframeReason.OPEN, pb.KeyframeReason.NOT_HELD]);
const WIRE_MISSES = {
  no_keyframe: pb.Miss.NO_KEYFRAME,
  frame_missing: pb.Miss.FRAME_MISSING,
  foreign_frame: pb.Miss.FOREIGN_FRAME,
};

// A conversation that is dropped without close() would keep its stream open on the server.
const abandoned = new FinalizationRegistry<Stream>((stream) => {
  stream.close();
});

export interface FrameOptions extends Wake, CallOptions {}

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

/** @internal What a conversation needs of its client. */
export interface Host {
  connection: Connection;
  warnings: Warnings;
  /** Empty until a stream has answered. */
  legend: string;
}

/** How one call's frame is to be made and used. */
interface Plan {
  policy: pb.CachePolicy;
  /** Even a frame that the server calls transient stays in the history. */
  keepsAll: boolean;
  decide(frame: Frame): Outcome;
}

/** @internal */
export interface Answer {
  frame: Frame;
  outcome: Outcome;
  /** The tokens of the frames that the model needs, as far as this process has counted them. */
  tokensSent: number;
}

/** @internal A frame, and where the caller must put it. */
export interface Placement extends Answer {
  place: Place;
  /** Some frames under the policy in effect are transient, whether or not this one is. */
  mayBeTransient: boolean;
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
  #streamPolicy = DEFAULT_POLICY;
  /** The tokens of the kept frames that this process issued since the last keyframe. */
  #keptTokens = 0;
  /** A usage has shown that the provider drops history and leaves no sign. */
  #truncated = false;
  /** `append` has met signed thinking after a frame that it would have taken out. */
  #bound = false;
  #coldTurns = 0;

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
    return this.#policyFor() === STATELESS_REDRAW;
  }

  /** @internal */
  get legend(): string {
    return this.#host.legend;
  }

  /** @internal */
  get warnings(): Warnings {
    return this.#host.warnings;
  }

  /**
   * Returns the frame to put after `messages`, the ones about to be sent. It is a delta only if they
   * hold every frame since the last keyframe. The state is read before this returns its promise.
   */
  async frame(state: State, messages: readonly unknown[], options: FrameOptions = {}): Promise<Frame> {
    const plan: Plan = { policy: this.#policyFor(), keepsAll: false, decide: () => "user" };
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

  /** @internal Gets a frame and finds its place. The caller must then do what the outcome says. */
  async place(state: State, messages: readonly unknown[], target: Target, options: FrameOptions): Promise<Placement> {
    const keepsAll = target.traits.has("binds") && !target.clearing;
    const chosen = this.#policyFor(target);
    const policy = keepsAll && chosen === CHECKPOINTED ? DEFAULT_POLICY : chosen;
    const place = findPlace(messages, target);
    const plan: Plan = { policy, keepsAll, decide: (frame) => decide(frame, messages, place, target) };
    const answer = await this.#answer(state, messages, options, plan);
    if (answer.outcome === "unplaced" && place.obstacle) {
      if (!target.allowStale) throw new NoSafePlaceError(place.obstacle);
      this.warnings.once("stale");
    }
    return { ...answer, place, mayBeTransient: policy === CHECKPOINTED || policy === STATELESS_REDRAW };
  }

  /** @internal Takes the usage of a request that held `tokensSent` tokens of frames. */
  observe({ prompt, cached }: Usage, tokensSent: number): void {
    if (prompt <= 0) return;
    if (prompt < tokensSent / 2) {
      this.#truncated = true;
      this.warnings.once("shortPrompt");
    }
    this.#coldTurns = prompt >= CACHEABLE_TOKENS && cached === 0 ? this.#coldTurns + 1 : 0;
    if (this.#coldTurns >= COLD_TURNS_BEFORE_WARNING) this.warnings.once("coldCache");
  }

  #policyFor(target?: Target): pb.CachePolicy {
    return this.#truncated || target?.keepsHistory || target?.truncates ? STATELESS_REDRAW : this.options.policy;
  }

  async #answer(state: State, messages: readonly unknown[], options: FrameOptions, plan: Plan): Promise<Answer> {
    const call = ++this.#lastCall;
    requireArray(messages);
    const request = buildRequest(state, options);
    const deadline = this.#host.connection.begin(options);
    const earlierCalls = this.#allEnded;
    const turn = deadline.wait((resolve) => void earlierCalls.then(resolve));
    const exchange = turn.then(() => this.#exchange(request, messages, deadline, plan));
    this.#allEnded = exchange.catch(() => undefined).then(() => earlierCalls);
    this.#callsInFlight++;
    try {
      const answer = await exchange;
      if (answer.outcome !== "unplaced") this.#lastAnswered = call;
      return answer;
    } finally {
      this.#host.connection.finish(deadline);
      this.#callsInFlight--;
      if (this.#closeWhenDone) this.close();
      if (!this.busy) this.onUsed?.();
    }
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
  async append(state: State, messages: readonly unknown[], options: AppendOptions = {}): Promise<Appended<unknown>> {
    // Counted first, so that `check` also fails after a call that is refused below.
    this.#lastCall++;
    requireArray(messages);
    refuseOpenToolCall(messages);
    let target = targetOf(options.provider ?? guessProvider(messages), options.model, options);
    const { redraws } = this;
    let removed = target.traits.has("binds") || this.#bound ? [] : this.#findOutdated(messages, target, redraws);
    const oldest = removed.at(-1);
    if (oldest && messages.slice(oldest.message).some(hasSignedThinking)) [this.#bound, removed] = [true, []];
    if (this.#bound) target = { ...target, traits: new Set(target.traits).add("binds") };

    const copy = without(messages, removed);
    const { frame, outcome, place } = await this.place(state, copy, target, options);
    if (outcome === "system") copy.splice(place.end, 0, systemMessage(frame.text, target));
    if (outcome === "user") {
      const opens = target.traits.has("alternates") && needsOpener(frame, copy, place);
      const index = opens ? insertUserText(copy, place.index, OPENER, target) : place.index;
      if (typeof messages.at(-1) === "string") copy.push(frame.text);
      else insertUserText(copy, index, frame.text, target);
    }
    const added = frame.transient && (outcome === "user" || outcome === "system") ? [frame.text] : [];
    this.#appendedTransients = redraws ? [] : [...added, ...removed.map(({ text }) => text)];
    return { messages: copy, frame, stale: outcome === "unplaced" };
  }

  /** Throws a NotHeldError unless `messages` hold the kernel of the state that was last passed in. */
  check(messages: readonly unknown[]): void {
    requireArray(messages);
    const kept = this.#transient?.startsWith(KEYFRAME_LEAD) ? [] : this.#kept;
    const issued = this.#transient === undefined ? kept : [...kept, this.#transient];
    const answered = this.#lastAnswered === this.#lastCall;
    // The provider shows a `clear_at` message for as long as it is last.
    const last = messages.at(-1);
    const shown =
      this.#transient !== undefined && clears(last) ? [...messages.slice(0, -1), ...textsOf(last)] : messages;
    const miss = findMiss(issued, shown, this.#search()) || (answered ? "" : "frame_missing");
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

  /** Finds the frames that `append` is to take out, newest first. */
  #findOutdated(messages: readonly unknown[], target: Target, redraws: boolean): Standing[] {
    const frames = framesNewestFirst(messages, target.traits.has("alternates"));
    if (redraws) return [...frames];
    // If the kept frames are held already, a message with the same text is one of them.
    if (this.#appendedTransients.length === 0 || !findMiss(this.#kept, messages, this.#search())) return [];
    return findTransient(this.#appendedTransients, frames);
  }

  async #exchange(
    request: pb.FrameStreamRequest,
    messages: readonly unknown[],
    deadline: Deadline,
    plan: Plan,
  ): Promise<Answer> {
    const search = this.#search();
    const { policy } = plan;
    if (policy !== this.#streamPolicy) {
      this.#stream?.close();
      this.#stream = undefined;
      this.#streamPolicy = policy;
    }
    let resume = this.options.resume && policy !== STATELESS_REDRAW;
    for (let backoffMs = 0; ; backoffMs = Math.min(2 * backoffMs || FIRST_BACKOFF_MS, MAX_BACKOFF_MS)) {
      const reused = this.#stream?.open ? this.#stream : undefined;
      const stream = reused ?? (await this.#openStream(deadline));
      request.options = reused ? undefined : { ...this.options, policy };
      const claim = this.#claim(request, messages, resume, search);
      let response: pb.FrameStreamResponse | undefined;
      try {
        response = await stream.exchange(request, deadline);
        refuseUncut(this.options, response);
        this.warnings.unmatched(response.unmatched);
        // Other code may have changed the messages during the wait. If so, drop the delta and ask again.
        if (response.kind === pb.FrameKind.DELTA && findMiss(claim.base, messages, search)) {
          this.#digest = "";
          continue;
        }
        if (response.legend) this.#host.legend = response.legend;
        const resumed = claim.base.length > 0 && !NOT_RESUMED.has(response.reason);
        if (plan.keepsAll) response.transient = false;
        const frame = toFrame(response, resumed ? "" : claim.miss);
        const outcome = plan.decide(frame);
        this.#noteMiss(frame, messages, search);
        return { frame, outcome, tokensSent: this.#record(frame, claim.base, outcome) };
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

  async #openStream(deadline: Deadline): Promise<Stream> {
    this.#digest = "";
    this.#stream = await this.#host.connection.openStream(deadline);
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
    request.miss = this.#missToReport(miss, messages, resume, search);
    if (this.#digest) return { base: this.#kept, miss };
    if (!resume) return { base: [], miss };
    const blocks = miss ? collectTranscript(messages, search).blocks : this.#kept;
    // The blocks become the record, so they must pass its scan, which is stricter about white space.
    return { base: setTranscript(request, miss && findMiss(blocks, messages, search) ? [] : blocks), miss };
  }

  /** Notes what the model now holds, and returns the tokens of those frames. */
  #record(frame: Frame, base: readonly string[], outcome: Outcome): number {
    this.#transient = undefined;
    if (outcome === "unplaced") {
      // The server's base has moved on to a frame that the model will never see.
      if (!frame.transient) this.#digest = "";
      return 0;
    }
    // A keyframe that is held already stands in the messages as an earlier copy.
    const added = outcome === "held" && frame.isDelta ? [] : [kernelBlock(frame.text)];
    const earlierTokens = frame.isDelta && base === this.#kept ? this.#keptTokens : 0;
    const tokens = earlierTokens + (outcome === "held" ? 0 : frame.tokens.text);
    if (frame.transient) {
      this.#transient = added[0];
      if (frame.isDelta) [this.#kept, this.#keptTokens] = [base, earlierTokens];
    } else {
      this.#kept = frame.isDelta ? [...base, ...added] : added;
      this.#keptTokens = tokens;
      this.#digest = frame.digest;
    }
    return tokens;
  }

  #noteMiss(frame: Frame, messages: readonly unknown[], search: LookalikeSearch): void {
    const firstFrame = this.#kept.length === 0;
    const missed = frame.miss && this.#streamPolicy !== STATELESS_REDRAW;
    this.#missesInARow = missed && !firstFrame ? this.#missesInARow + 1 : 0;
    if (missed) this.#host.warnings.note(this.#causeOfMiss(messages, search), this.#missesInARow, firstFrame);
  }

  /** Returns the miss for the server's metrics, which show an operator who wastes keyframes. */
  #missToReport(miss: Miss | "", messages: readonly unknown[], resume: boolean, search: LookalikeSearch): pb.Miss {
    if (!miss || this.#streamPolicy === STATELESS_REDRAW) return pb.Miss.UNSPECIFIED;
    const found = collectTranscript(messages, search).miss;
    // The server judges a transcript for itself.
    if (resume && !found) return pb.Miss.UNSPECIFIED;
    return WIRE_MISSES[this.#kept.length === 0 && found !== "no_keyframe" ? "foreign_frame" : miss];
  }

  #causeOfMiss(messages: readonly unknown[], search: LookalikeSearch): Cause {
    if (this.replacesEvicted && this.#kept.length === 0) return "fullPool";
    const { blocks, miss } = collectTranscript(messages, search);
    if (miss === "foreign_frame") return "unknownShape";
    const own = new Set([...this.#kept, this.#transient]);
    return this.options.resume || blocks.every((block) => own.has(block)) ? "notKept" : "otherProcess";
  }
}

function refuseUncut({ omit, redact }: pb.Options, { formatVersion }: pb.FrameStreamResponse): void {
  if (omit.length + redact.length === 0 || formatVersion >= FIRST_FORMAT_WITH_CUTS) return;
  throw new RefusedError(
    "UNIMPLEMENTED",
    "the server is too old to know omit and redact, and would show what they hide: upgrade it",
  );
}
