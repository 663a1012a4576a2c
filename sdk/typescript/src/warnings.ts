/** Gives each warning once in a client's life. */
export class Warnings {
  readonly #counts = new Map<string, number>();

  constructor(private readonly warn: (message: string) => void) {}

  /** Warns when a cause has come `after` times. */
  note(cause: string, message: string, after = 1): void {
    const count = (this.#counts.get(cause) ?? 0) + 1;
    if (count < after) this.#counts.set(cause, count);
    else if (count < Infinity) {
      this.#counts.set(cause, Infinity);
      this.warn(message);
    }
  }
}
