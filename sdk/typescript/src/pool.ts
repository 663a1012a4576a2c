import type { Conversation } from "./conversation.js";
import { checkMilliseconds } from "./deadline.js";
import { InputError } from "./errors.js";
import { areEqual, hides, type Options } from "./options.js";

/** How many of the latest sets of options an id may share. */
const SHARED_OPTIONS = 16;

/** Conversations by id. Past its size it drops the least recently used, but never one with a call in flight. */
export class Pool {
  readonly #byId = new Map<string, Conversation>();
  /** The least recently used first. */
  readonly #idleTimers = new Map<Conversation, NodeJS.Timeout>();
  /** The options of every id that hides something. They outlast its conversation, so equal ones are shared. */
  readonly #hiding = new Map<string, Options>();
  #latestOptions: Options[] = [];

  constructor(
    private readonly size: number,
    private readonly idleMs: number,
    private readonly create: (id: string, options: Options | undefined) => Conversation,
  ) {
    if (!Number.isInteger(size) || size < 1) throw new InputError("poolSize", "must be a whole number, 1 or more");
    checkMilliseconds("idleMs", idleMs);
  }

  /** Options that differ from the pooled conversation's start it afresh. With none, the id hides what it hid before. */
  get(id: string, given: Options | undefined): Conversation {
    let conversation = this.#byId.get(id);
    if (!conversation || (given && !areEqual(given, conversation.options))) {
      conversation?.close();
      if (given && hides(given)) this.#hiding.set(id, this.#share(given));
      else if (given) this.#hiding.delete(id);
      conversation = this.create(id, this.#hiding.get(id) ?? given);
      // A caller may keep using a conversation that was dropped. The limits then apply to it again.
      conversation.onUsed = this.#touch.bind(this, conversation);
      this.#byId.set(id, conversation);
    }
    this.#touch(conversation);
    return conversation;
  }

  clear(): void {
    for (const conversation of this.#idleTimers.keys()) this.#drop(conversation);
  }

  #share(options: Options): Options {
    const known = this.#latestOptions.find((other) => areEqual(other, options));
    if (!known) this.#latestOptions = [options, ...this.#latestOptions].slice(0, SHARED_OPTIONS);
    return known ?? options;
  }

  #touch(conversation: Conversation): void {
    const timer = this.#idleTimers.get(conversation) ?? setTimeout(closeIfIdle, this.idleMs, conversation).unref();
    this.#idleTimers.delete(conversation);
    this.#idleTimers.set(conversation, timer.refresh());
    for (const oldest of this.#idleTimers.keys()) {
      if (this.#idleTimers.size <= this.size) break;
      if (!oldest.busy && oldest !== conversation) this.#drop(oldest);
    }
  }

  #drop(conversation: Conversation): void {
    clearTimeout(this.#idleTimers.get(conversation));
    this.#idleTimers.delete(conversation);
    conversation.close();
    if (this.#byId.get(conversation.thread) === conversation) this.#byId.delete(conversation.thread);
  }
}

function closeIfIdle(conversation: Conversation): void {
  if (!conversation.busy) conversation.close();
}
