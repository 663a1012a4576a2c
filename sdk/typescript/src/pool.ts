import type { Conversation } from "./conversation.js";
import { checkMilliseconds } from "./deadline.js";
import { InputError } from "./errors.js";
import { hides, HidingOptions } from "./hiding.js";
import { areEqual, type Options } from "./request.js";

/** Conversations by id. Past its size it drops the least recently used, but never one with a call in flight. */
export class Pool {
  readonly #byId = new Map<string, Conversation>();
  /** The least recently used first. */
  readonly #members = new Map<Conversation, { id: string; idleTimer: NodeJS.Timeout }>();
  readonly #hiding = new HidingOptions();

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
    const options = given ?? this.#hiding.get(id);
    const pooled = this.#byId.get(id);
    // One that has rejoined may have options that the id has since given up.
    const fits = pooled && (options ? areEqual(options, pooled.options) : !hides(pooled.options));
    const conversation = fits ? pooled : this.create(id, options);
    if (given) this.#hiding.set(id, given);
    if (!fits) {
      pooled?.close();
      this.#byId.set(id, conversation);
      // A caller may keep using a conversation that was dropped. It then rejoins, so the pool's limits still apply.
      conversation.onUsed = () => {
        this.#touch(id, conversation);
      };
    }
    this.#touch(id, conversation);
    return conversation;
  }

  clear(): void {
    for (const [conversation, { id }] of this.#members) this.#drop(id, conversation);
  }

  #touch(id: string, conversation: Conversation): void {
    const member = this.#members.get(conversation) ?? {
      id,
      idleTimer: setTimeout(closeIfIdle, this.idleMs, conversation).unref(),
    };
    member.idleTimer.refresh();
    this.#members.delete(conversation);
    this.#members.set(conversation, member);
    if (!this.#byId.has(id)) this.#byId.set(id, conversation);
    for (const [oldest, { id: oldestId }] of this.#members) {
      if (this.#members.size <= this.size) break;
      if (!oldest.busy && oldest !== conversation) this.#drop(oldestId, oldest);
    }
  }

  #drop(id: string, conversation: Conversation): void {
    clearTimeout(this.#members.get(conversation)?.idleTimer);
    conversation.close();
    this.#members.delete(conversation);
    if (this.#byId.get(id) === conversation) this.#byId.delete(id);
  }
}

function closeIfIdle(conversation: Conversation): void {
  if (!conversation.busy) conversation.close();
}
