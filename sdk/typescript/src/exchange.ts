// Gets one frame from the server: opens a stream if need be, makes the claim, and tries again until the deadline.
import type { Connection } from "./connection.js";
import type { Deadline } from "./deadline.js";
import { RefusedError, UnavailableError } from "./errors.js";
import { type Frame, toFrame } from "./frame.js";
import * as pb from "./gen/kernelframe/v1/frame_service_pb.js";
import { findMiss } from "./holding.js";
import type { Ledger } from "./ledger.js";
import type { Misses } from "./misses.js";
import type { Outcome } from "./placing.js";
import type { Stream } from "./stream.js";
import type { Warnings } from "./warnings.js";

const FIRST_BACKOFF_MS = 25;
const MAX_BACKOFF_MS = 1000;
const FIRST_FORMAT_WITH_CUTS = 2;
/** The reasons for a keyframe which say that the server did not accept the request's base. */
const NOT_RESUMED = new Set([pb.KeyframeReason.OPEN, pb.KeyframeReason.NOT_HELD]);

// A conversation that is dropped without close() would keep its stream open on the server.
const abandoned = new FinalizationRegistry<Stream>((stream) => {
  stream.close();
});

/** @internal What a conversation needs of its client. */
export interface Host {
  connection: Connection;
  warnings: Warnings;
  /** Empty until a stream has answered. */
  legend: string;
}

/** @internal How one call's frame is to be made and used. */
export interface Plan {
  policy: pb.CachePolicy;
  /** Even a frame that the server calls transient stays in the history. */
  keepsAll: boolean;
  /** The frame must be a keyframe, whatever the messages hold. */
  renews: boolean;
  decide(frame: Frame): Outcome;
}

/** @internal */
export interface Answer {
  frame: Frame;
  outcome: Outcome;
  /** The tokens of the frames that the model needs, as far as this process has counted them. */
  tokensSent: number;
}

/** @internal Holds a conversation's stream. It serves one call at a time. */
export class Exchanger {
  #stream: Stream | undefined;
  #streamPolicy = pb.CachePolicy.UNSPECIFIED;

  constructor(
    private readonly host: Host,
    private readonly options: pb.Options,
    private readonly ledger: Ledger,
    private readonly misses: Misses,
  ) {}

  async exchange(
    request: pb.FrameStreamRequest,
    messages: readonly unknown[],
    deadline: Deadline,
    plan: Plan,
  ): Promise<Answer> {
    const { host, options, ledger, misses } = this;
    const { policy } = plan;
    if (policy !== this.#streamPolicy) this.closeStream();
    this.#streamPolicy = policy;
    // Under stateless-redraw the messages are not meant to hold any frame.
    const redraws = policy === pb.CachePolicy.STATELESS_REDRAW;
    let resume = options.resume && !redraws && !plan.renews;
    for (let backoffMs = 0; ; backoffMs = Math.min(2 * backoffMs || FIRST_BACKOFF_MS, MAX_BACKOFF_MS)) {
      const reused = this.#stream?.open ? this.#stream : undefined;
      const stream = reused ?? (await this.#openStream(deadline));
      request.options = reused ? undefined : { ...options, policy };
      const miss = ledger.missOfKept(messages);
      request.miss = misses.toReport(redraws ? "" : miss, messages, resume);
      const base = ledger.claim(request, messages, plan.renews ? "no_keyframe" : miss, resume);
      let response: pb.FrameStreamResponse | undefined;
      try {
        response = await stream.exchange(request, deadline);
        refuseUncut(options, response);
        host.warnings.unmatched(response.unmatched);
        // Other code may have changed the messages during the wait. If so, drop the delta and ask again.
        if (response.kind === pb.FrameKind.DELTA && findMiss(base, messages, ledger.search)) {
          ledger.forgetDigest();
          continue;
        }
        if (response.legend) host.legend = response.legend;
        const resumed = base.length > 0 && !NOT_RESUMED.has(response.reason);
        if (plan.keepsAll) response.transient = false;
        const frame = toFrame(response, resumed ? "" : miss);
        const outcome = plan.decide(frame);
        misses.note(redraws ? "" : frame.miss, messages);
        return { frame, outcome, tokensSent: ledger.record(frame, base, outcome) };
      } catch (failure) {
        if (failure instanceof UnavailableError) host.connection.redialAfterSilence(stream);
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

  closeStream(): void {
    this.#stream?.close();
    this.#stream = undefined;
  }

  async #openStream(deadline: Deadline): Promise<Stream> {
    this.ledger.forgetDigest();
    this.#stream = await this.host.connection.openStream(deadline);
    abandoned.unregister(this);
    abandoned.register(this, this.#stream, this);
    return this.#stream;
  }
}

function refuseUncut({ omit, redact }: pb.Options, { formatVersion }: pb.FrameStreamResponse): void {
  if (omit.length + redact.length === 0 || formatVersion >= FIRST_FORMAT_WITH_CUTS) return;
  throw new RefusedError(
    "UNIMPLEMENTED",
    "the server is too old to know omit and redact, and would show what they hide: upgrade it",
  );
}
