import { follow, type Trace, writeMessage } from "./json.js";

/** The list of messages as one stream last sent it, so that only what is new has to travel. */
export class Snapshot {
  readonly #trace: Trace = [];
  /** Where each message ends in the trace. */
  readonly #ends: number[] = [];

  /** Reports whether the list still starts with all that was sent. */
  isStartOf(messages: readonly unknown[]): boolean {
    return this.#commonStart(messages) === this.#ends.length;
  }

  /** Takes the list as sent. Returns how many messages at its start were sent before, and the rest as JSON. */
  update(messages: readonly unknown[]): { unchanged: number; added: string[] } {
    const unchanged = this.#commonStart(messages);
    this.#trace.length = this.#ends[unchanged - 1] ?? 0;
    this.#ends.length = unchanged;
    const added = [];
    for (let i = unchanged; i < messages.length; i++) {
      added.push(writeMessage(messages[i], this.#trace, `messages[${i}]`));
      this.#ends.push(this.#trace.length);
    }
    return { unchanged, added };
  }

  #commonStart(messages: readonly unknown[]): number {
    const most = Math.min(messages.length, this.#ends.length);
    let count = 0;
    for (let at = 0; count < most; count++) if ((at = follow(messages[count], this.#trace, at)) < 0) break;
    return count;
  }
}
