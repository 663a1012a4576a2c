import { writeMessage, Written } from "../json.js";
import { Snapshot } from "../snapshot.js";
import type { Provider } from "../turn.js";
import type { Message } from "./message.js";
import { endOfGroup, systemLength, toEntries } from "./wire.js";

/** A member of the provider's list. It is the `ordinal`th of those made from the prompt's messages `from` up to `to`. */
export class Slot extends Written {
  constructor(
    json: string,
    readonly from: number,
    readonly to: number,
    readonly ordinal: number,
  ) {
    super(json);
  }
}

/** A thread's last prompt in its provider's shape, so that each step translates only what is new. */
export class Translation {
  readonly #last = new Snapshot();
  #slots: Slot[] = [];

  constructor(readonly provider: Provider) {}

  update(messages: readonly Message[]): readonly Slot[] {
    const { provider } = this;
    const slots = this.#slots.slice();
    // If a message cannot be written, the next call starts afresh.
    this.#slots = [];
    const { unchanged } = this.#last.update(messages);
    // A group that ends where the changes start may have grown.
    while ((slots.at(-1)?.to ?? -1) >= unchanged) slots.pop();
    for (let from = slots.at(-1)?.to ?? systemLength(provider, messages); from < messages.length;) {
      const to = endOfGroup(provider, messages, from);
      for (const [ordinal, { wire }] of toEntries(provider, messages.slice(from, to)).entries()) {
        slots.push(new Slot(writeMessage(wire, [], `messages[${from}]`), from, to, ordinal));
      }
      from = to;
    }
    return (this.#slots = slots);
  }
}
