import { follow, type Trace, writeMessage } from "./json.js";

/** How a framework's messages are shown to the server. Equal names must mean equal translations. */
export interface Translator {
  name: string;
  translate(message: unknown): unknown;
  /** Returns the message, or something smaller that changes whenever it does. */
  essenceOf(message: unknown): unknown;
}

/** The list of messages as one stream last sent it, so that only what is new has to travel. */
export class Snapshot {
  readonly #trace: Trace = [];
  /** Where each message ends in the trace. */
  readonly #ends: number[] = [];
  #translator: Translator | undefined;

  /** Reports whether the list still starts with all that was sent. */
  isStartOf(messages: readonly unknown[]): boolean {
    return this.#commonStart(messages) === this.#ends.length;
  }

  /** Takes the list as sent. Returns how many messages at its start were sent before, and the rest as JSON. */
  update(messages: readonly unknown[], translator?: Translator): { unchanged: number; added: string[] } {
    const unchanged = translator?.name === this.#translator?.name ? this.#commonStart(messages) : 0;
    this.#translator = translator;
    this.#trace.length = this.#ends[unchanged - 1] ?? 0;
    this.#ends.length = unchanged;
    const added = Array.from(messages.slice(unchanged), (message, i) => {
      const json = writeMessage(translator?.essenceOf(message) ?? message, this.#trace, `messages[${unchanged + i}]`);
      this.#ends.push(this.#trace.length);
      return translator ? JSON.stringify(translator.translate(message)) : json;
    });
    return { unchanged, added };
  }

  #commonStart(messages: readonly unknown[]): number {
    const most = Math.min(messages.length, this.#ends.length);
    let count = 0;
    for (let at = 0; count < most; count++)
      if ((at = follow(this.#translator?.essenceOf(messages[count]) ?? messages[count], this.#trace, at)) < 0) break;
    return count;
  }
}
