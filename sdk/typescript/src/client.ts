import { Connection } from "./connection.js";
import { Conversation } from "./conversation.js";
import type { CallOptions } from "./deadline.js";
import { InputError } from "./errors.js";
import type { Host } from "./exchange.js";
import type { Frame } from "./frame.js";
import { buildOptions, type ClientOptions, type StreamOptions } from "./options.js";
import { Pool } from "./pool.js";
import type { State } from "./request.js";
import { Observations, type Savings } from "./savings.js";
import type { FrameOptions } from "./turn.js";

const LAST_REPORT_MS = 1000;

/** A connection to the service, shared by any number of conversations. It connects on the first call. */
export class Client {
  readonly #host: Host;
  readonly #pool: Pool;

  /** Uses the server that the package carries, which runs as a child of this process. */
  constructor(options?: ClientOptions);
  /** @param address `host:port`, several of those with commas between, or a gRPC target. Undefined: as with none. */
  constructor(address: string | undefined, options?: ClientOptions);
  constructor(first?: string | ClientOptions, second: ClientOptions = {}) {
    const [address, options] = isOptions(first) ? [undefined, first] : [first, second];
    const { poolSize = 256, idleMs = 10 * 60_000, onWarning } = options;
    this.#pool = new Pool(
      poolSize,
      idleMs,
      (id, streamOptions = buildOptions({})) => new Conversation(this.#host, streamOptions, id),
    );
    this.#host = {
      connection: new Connection(address, options),
      warn: oncePerCause(onWarning),
      observations: new Observations(),
      legend: "",
    };
  }

  /** Starts a conversation, which is the caller's to keep and to close. */
  conversation(options?: StreamOptions): Conversation;
  /** Returns the pool's conversation of that id, starting it if need be. */
  conversation(id: string, options?: StreamOptions): Conversation;
  conversation(...args: [idOrOptions?: unknown, options?: StreamOptions]): Conversation {
    const [first, options] = args;
    if (typeof first === "string" && first) {
      const givesAny = options && Object.values(options).some((value) => value !== undefined);
      return this.#pool.get(first, givesAny ? buildOptions(options) : undefined);
    }
    if (args.length > 1 || (first !== undefined && (typeof first !== "object" || first === null))) {
      throw new InputError("id", "must be a string, and not empty");
    }
    return new Conversation(this.#host, buildOptions(first ?? {}));
  }

  /** Returns one keyframe, and keeps nothing. Send it last, and do not store it. */
  keyframe(state: State, options: StreamOptions & FrameOptions = {}): Promise<Frame> {
    return this.#briefly({ ...options, policy: "stateless-redraw" }, (own) => own.frame(state, [], options));
  }

  /** Returns the note on the notation that belongs in the system prompt. */
  async legend(options: CallOptions = {}): Promise<string> {
    if (!this.#host.legend) await this.#read(options);
    return this.#host.legend;
  }

  /** Returns what the observed turns cost, and what they would have cost with the state as JSON. */
  async savings(options: CallOptions = {}): Promise<Savings> {
    const { observations } = this.#host;
    await observations.settled;
    for (let requests = observations.requestsNeeded; requests > 0; requests--) await this.#read(options);
    await observations.settled;
    return observations.total;
  }

  /** Closes every stream and the connection. Calls in flight, and later ones, reject with a ClosedError. */
  close(): void {
    const { connection, observations } = this.#host;
    this.#pool.clear();
    // The server's metrics are still owed the last turns.
    connection.close(() => {
      const reads = Array.from({ length: observations.requestsNeeded }, () =>
        this.#read({ timeoutMs: LAST_REPORT_MS }),
      );
      return reads.length > 0 ? Promise.allSettled(reads) : undefined;
    });
  }

  #read(options: CallOptions): Promise<void> {
    return this.#briefly({}, (own) => own.read(options));
  }

  /** Makes one call on a stream of its own, which closes when the call ends. */
  async #briefly<Result>(options: StreamOptions, use: (own: Conversation) => Promise<Result>): Promise<Result> {
    const conversation = this.conversation(options);
    const result = use(conversation);
    conversation.close();
    return result;
  }
}

/** A URL or an array is a mistaken address, and must not start a server of our own in its place. */
function isOptions(value: unknown): value is ClientOptions {
  return Object.prototype.toString.call(value) === "[object Object]";
}

function oncePerCause(onWarning: ClientOptions["onWarning"]): Host["warn"] {
  const counts = new Map<string, number>();
  return (cause, message, after = 1) => {
    const count = (counts.get(cause) ?? 0) + 1;
    counts.set(cause, count);
    if (count !== Math.max(after, 1)) return;
    if (onWarning) onWarning(message);
    else process.emitWarning(message, "KernelframeWarning");
  };
}
