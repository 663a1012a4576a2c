import type { Options } from "./request.js";

interface Shared {
  key: string;
  options: Options;
  ids: number;
}

/** The options of every id that hides something. They outlast the pool's conversations, so equal ones are shared. */
export class HidingOptions {
  readonly #byId = new Map<string, Shared>();
  readonly #byKey = new Map<string, Shared>();

  get(id: string): Options | undefined {
    return this.#byId.get(id)?.options;
  }

  /** Replaces the id's options. Those that hide nothing are not kept. */
  set(id: string, options: Options): void {
    const earlier = this.#byId.get(id);
    if (earlier && --earlier.ids === 0) this.#byKey.delete(earlier.key);
    this.#byId.delete(id);
    if (!hides(options)) return;
    const key = JSON.stringify(options);
    const shared = this.#byKey.get(key) ?? { key, options, ids: 0 };
    shared.ids++;
    this.#byKey.set(key, shared);
    this.#byId.set(id, shared);
  }
}

export function hides({ omit, redact }: Options): boolean {
  return omit.length + redact.length > 0;
}
