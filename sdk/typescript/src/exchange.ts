// Gets one answer from the server: opens a stream if need be, sends what is new, and tries again until the deadline.
import { create, type MessageInitShape } from "@bufbuild/protobuf";

import type { Connection } from "./connection.js";
import type { Deadline } from "./deadline.js";
import { InputError, RefusedError, UnavailableError } from "./errors.js";
import * as pb from "./gen/kernelframe/v1/frame_service_pb.js";
import type { Options } from "./options.js";
import type { Observations } from "./savings.js";
import type { Translator } from "./snapshot.js";
import type { Stream } from "./stream.js";

const FIRST_BACKOFF_MS = 25;
const MAX_BACKOFF_MS = 1000;
/** Half of what a server takes in one request by default. */
const PART_BYTES = 2 << 20;

// A conversation that is dropped without close() would keep its stream open on the server.
const abandoned = new FinalizationRegistry<Stream>((stream) => {
  stream.close();
});

/** @internal What a conversation needs of its client. */
export interface Host {
  connection: Connection;
  /** Gives a warning once in a client's life, when its cause has come `after` times. */
  warn(cause: string, message: string, after?: number): void;
  observations: Observations;
  /** Empty until a stream has answered. */
  legend: string;
}

/** @internal A request, less its observations, and with the whole list of messages. */
export type Ask = Exclude<MessageInitShape<typeof pb.PromptStreamRequestSchema>, pb.PromptStreamRequest> & {
  turn?: pb.FrameStreamRequest;
  list: readonly unknown[];
  translator?: Translator | undefined;
};

/** @internal Holds a conversation's stream. It serves one call at a time. */
export class Exchanger {
  #stream: Stream | undefined;

  constructor(
    private readonly host: Host,
    private readonly options: Options,
  ) {}

  async exchange(ask: Ask, deadline: Deadline): Promise<pb.PromptStreamResponse> {
    for (let backoffMs = 0; ; backoffMs = Math.min(2 * backoffMs || FIRST_BACKOFF_MS, MAX_BACKOFF_MS)) {
      const stream = this.#stream?.isOpen ? this.#stream : await this.#open(deadline);
      try {
        const response = await this.#sendInParts(stream, ask, deadline);
        // Other code may have changed the caller's messages during the wait. A delta would then have lost its base.
        const isExposed = response.frame?.kind === pb.FrameKind.DELTA && !ask.translator;
        if (!isExposed || stream.sent.isStartOf(ask.list)) return response;
      } catch (failure) {
        if (failure instanceof UnavailableError) this.host.connection.redialAfterSilence(stream);
        // The answer may still come, and must never be read as the next call's.
        stream.cancel();
        if (deadline.ended || failure instanceof RefusedError || failure instanceof InputError) throw failure;
        deadline.lastFailure = failure as Error;
      }
      await deadline.sleep(backoffMs * (0.5 + Math.random() / 2));
    }
  }

  closeStream(): void {
    this.#stream?.close();
    this.#stream = undefined;
  }

  async #open(deadline: Deadline): Promise<Stream> {
    const stream = await this.host.connection.openStream(this.options, deadline);
    abandoned.unregister(this);
    abandoned.register(this, stream, this);
    return (this.#stream = stream);
  }

  async #sendInParts(stream: Stream, ask: Ask, deadline: Deadline): Promise<pb.PromptStreamResponse> {
    const { host } = this;
    const { turn, requestJson = "" } = ask;
    const { added, ...start } = stream.sent.update(ask.list, ask.translator);
    let { unchanged } = start;
    const send = async (part: Partial<Ask>, count: number) => {
      const fields = { ...part, unchanged, messages: added.splice(0, count) };
      unchanged += count;
      const response = await host.observations.carry((observations) =>
        stream.exchange(create(pb.PromptStreamRequestSchema, { ...fields, observations }), deadline),
      );
      host.legend ||= response.legend;
      return response;
    };

    const ownBytes =
      Buffer.byteLength(requestJson) + (turn?.state.case === "stateJson" ? Buffer.byteLength(turn.state.value) : 0);
    while (countWithin(added, PART_BYTES - ownBytes) < added.length) {
      await send({ action: pb.Action.READ }, countWithin(added, PART_BYTES) || 1);
    }
    const response = await send(ask, added.length);
    if (turn && !response.refusal && !response.frame?.digest) throw new Error("the server's response has no frame");
    return response;
  }
}

function countWithin(texts: readonly string[], bytes: number): number {
  const firstOver = texts.findIndex((text) => (bytes -= Buffer.byteLength(text)) < 0);
  return firstOver < 0 ? texts.length : firstOver;
}
