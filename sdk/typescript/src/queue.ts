import type { Deadline } from "./deadline.js";

const ignore = () => undefined;

/** Runs a conversation's calls one at a time, in the order in which they were made. @internal */
export class CallQueue {
  #inFlight = 0;
  /** Resolves when every call made so far has ended. */
  #allEnded: Promise<unknown> | undefined;

  get busy(): boolean {
    return this.#inFlight > 0;
  }

  /** Starts `work` at once if no call is in flight. The caller must call `leave` when it has settled. */
  enter<Result>(deadline: Deadline, work: () => Promise<Result>): Promise<Result> {
    const earlier = this.#inFlight++ > 0 ? this.#allEnded : undefined;
    const result = earlier ? deadline.wait((resolve) => void earlier.then(resolve)).then(work) : work();
    const ended = result.then(ignore, ignore);
    // A call can give up while it waits, and the next must still wait for those before it.
    this.#allEnded = earlier ? ended.then(() => earlier) : ended;
    return result;
  }

  leave(): void {
    this.#inFlight--;
  }
}
