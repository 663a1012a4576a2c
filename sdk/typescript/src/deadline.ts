import { InputError, UnavailableError } from "./errors.js";

const MAX_TIMER_MS = 2 ** 31 - 1;
const MIN_PATIENCE_MS = 2000;

/** The bounds of one call. */
export interface CallOptions {
  /** How long the call may take, its wait for earlier calls and its reconnects included. */
  timeoutMs?: number | undefined;
  /** Cancels the call, which then rejects with the signal's reason. */
  signal?: AbortSignal | undefined;
}

/** @internal */
export function checkMilliseconds(place: string, ms: number): number {
  if (!(ms > 0 && ms <= MAX_TIMER_MS)) throw new InputError(place, `must be above 0 and at most ${MAX_TIMER_MS}`);
  return ms;
}

/**
 * Ends whatever one call is waiting for when its time is up, or it is cancelled. Its timer is also
 * what keeps the process alive during the call, since the sockets do not.
 * @internal
 */
export class Deadline {
  /** The last failure that was retried. It explains a timeout. */
  lastFailure: Error | undefined;
  #ended: { reason: unknown } | undefined;
  #interrupt: ((reason: unknown) => void) | undefined;
  readonly #endsAt: number;
  readonly #timer: NodeJS.Timeout;
  readonly #signal: AbortSignal | undefined;

  constructor(timeoutMs: number, signal: AbortSignal | undefined) {
    signal?.throwIfAborted();
    this.#timer = setTimeout(expire, checkMilliseconds("timeoutMs", timeoutMs), this, timeoutMs);
    this.#endsAt = performance.now() + timeoutMs;
    this.#signal = signal;
    signal?.addEventListener("abort", this);
  }

  handleEvent(): void {
    this.end(this.#signal?.reason);
  }

  get ended(): boolean {
    return this.#ended !== undefined;
  }

  /** How long to wait for one replica, so that another can still be tried if it hangs. */
  get patienceMs(): number {
    // Whole seconds, because Node keeps a list of timers for each duration.
    return Math.max(MIN_PATIENCE_MS, Math.round((this.#endsAt - performance.now()) / 2000) * 1000);
  }

  end(reason: unknown): void {
    this.#ended ??= { reason };
    this.#interrupt?.(reason);
  }

  /** Runs `start` as a promise's executor, unless the call has ended. */
  wait<T>(start: (resolve: (value: T) => void, reject: (reason: unknown) => void) => void): Promise<T> {
    return new Promise((resolve, reject) => {
      if (this.#ended) throw this.#ended.reason;
      this.#interrupt = reject;
      start(resolve, reject);
    });
  }

  sleep(ms: number): Promise<void> {
    return this.wait((resolve) => setTimeout(resolve, ms).unref());
  }

  release(): void {
    clearTimeout(this.#timer);
    this.#signal?.removeEventListener("abort", this);
  }
}

function expire(deadline: Deadline, timeoutMs: number): void {
  const cause = deadline.lastFailure;
  deadline.end(new UnavailableError(`no frame within ${timeoutMs} ms${cause ? `: ${cause.message}` : ""}`, { cause }));
}
