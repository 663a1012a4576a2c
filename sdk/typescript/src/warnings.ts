const MISSES_BEFORE_WARNING = 3;

const ADVICE = {
  otherProcess:
    "the messages hold frames that the conversation has no record of, probably from another process or an " +
    "earlier request. Set resume: true to go on from them.",
  fullPool:
    "the pool was full, and forgot threads that came back. Raise poolSize, or, if the frames are stored in the " +
    "messages, set resume: true.",
  unknownShape:
    "a frame, or text that looks like one, stands where it does not count, probably in an unknown message shape. " +
    'Put each frame at the start of a message such as { role: "user", content: frame.text }.',
  notKept:
    "the messages did not hold the earlier frames as they were issued. Keep each frame in the history, " +
    "unchanged, unless it is transient.",
};

const NOTICES = {
  stale:
    "A frame had no safe place, so the model is going on with whatever older state the messages hold, as allowStale permits.",
  shortPrompt:
    "The provider counted far fewer prompt tokens than were sent, so it is dropping history. That conversation " +
    "now sends only keyframes. Raise the model's context length.",
  coldCache:
    "Several long prompts in a row read nothing from the provider's cache. The system prompt, the tools or early " +
    "messages may change at each turn, turns may be further apart than the cache lasts, or the model may have no cache.",
  sealedElsewhere:
    "Stored frames could not be decrypted, so the thread goes on with a keyframe, and without the provider's cache " +
    "or any reasoning that is bound to them. That is expected where a chat was copied from another thread. " +
    "Otherwise, use client.conversation(id) with the thread's id, and give prepareFrames the same secret in every process.",
  droppedThinking:
    "Signed thinking was left out of a prompt, because the frames that it is bound to are not in the history. That " +
    "is expected after a summary. Otherwise, pass the step's model to prepareFrames, and store the messages' " +
    "provider metadata.",
};

/** The likely reason why the messages did not hold a conversation's frames. */
export type Cause = keyof typeof ADVICE;

/** Gives each warning once in a client's life. */
export class Warnings {
  readonly #misses = new Map<Cause, number>();
  readonly #given = new Set<string>();

  constructor(private readonly warn: (message: string) => void) {}

  once(notice: keyof typeof NOTICES): void {
    if (this.#given.has(notice)) return;
    this.#given.add(notice);
    this.warn(NOTICES[notice]);
  }

  unmatched(patterns: readonly string[]): void {
    for (const pattern of patterns) {
      if (this.#given.has(pattern)) continue;
      this.#given.add(pattern);
      this.warn(`A pattern has matched nothing so far. If it is misspelt, it hides nothing: ${pattern}`);
    }
  }

  /**
   * Notes a miss, which is its conversation's `inARow`th. Summaries and failed calls cause a miss now and
   * then, so only a run of them is a fault. The other causes come and go with the conversation, and so are
   * counted over the whole client.
   */
  note(cause: Cause, inARow: number, firstFrame: boolean): void {
    const clientWide = cause === "otherProcess" || (firstFrame && cause !== "notKept");
    if (clientWide) this.#misses.set(cause, (this.#misses.get(cause) ?? 0) + 1);
    const misses = clientWide ? (this.#misses.get(cause) ?? 0) : inARow;
    if (misses < MISSES_BEFORE_WARNING || this.#given.has(cause)) return;
    this.#given.add(cause);
    this.warn(`Keyframes keep being sent in place of deltas: ${ADVICE[cause]}`);
  }
}
