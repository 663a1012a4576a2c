import { Connection } from "./connection.js";
import { Conversation, type FrameOptions } from "./conversation.js";
import type { CallOptions } from "./deadline.js";
import { InputError } from "./errors.js";
import type { Host } from "./exchange.js";
import type { Frame } from "./frame.js";
import type { ClientOptions } from "./options.js";
import { Pool } from "./pool.js";
import { buildOptions, type State, type StreamOptions } from "./request.js";
import { Warnings } from "./warnings.js";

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
    const { poolSize = 256, idleMs = 10 * 60_000, onWarning = emitWarning } = options;
    this.#pool = new Pool(
      poolSize,
      idleMs,
      (id, streamOptions = buildOptions({})) => new Conversation(this.#host, streamOptions, id),
    );
    this.#host = {
      connection: new Connection(address, options),
      warnings: new Warnings(onWarning),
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
  async keyframe(state: State, options: StreamOptions & FrameOptions = {}): Promise<Frame> {
    const conversation = this.conversation({ ...options, policy: "stateless-redraw" });
    try {
      return await conversation.frame(state, [], options);
    } finally {
      conversation.close();
    }
  }

  /** Returns the note on the notation that belongs in the system prompt. */
  async legend(options?: CallOptions): Promise<string> {
    if (!this.#host.legend) await this.keyframe({}, options);
    return this.#host.legend;
  }

  /** Closes every stream and the connection. Calls in flight, and later ones, reject with a ClosedError. */
  close(): void {
    this.#pool.clear();
    this.#host.connection.close();
  }
}

/** A URL or an array is a mistaken address, and must not start a server of our own in its place. */
function isOptions(value: unknown): value is ClientOptions {
  return Object.prototype.toString.call(value) === "[object Object]";
}

function emitWarning(message: string): void {
  process.emitWarning(message, "KernelframeWarning");
}
