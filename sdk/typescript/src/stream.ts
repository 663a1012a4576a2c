import { create, fromBinary, toBinary } from "@bufbuild/protobuf";
import type { Client, ClientDuplexStream, Metadata, StatusObject } from "@grpc/grpc-js";

import type { Deadline } from "./deadline.js";
import { UnavailableError } from "./errors.js";
import * as pb from "./gen/kernelframe/v1/frame_service_pb.js";
import { Snapshot } from "./snapshot.js";
import { failureOf } from "./status.js";

const PATH = `/${pb.FrameService.typeName}/${pb.FrameService.method.promptStream.name}`;
const serialize = (request: pb.PromptStreamRequest) => Buffer.from(toBinary(pb.PromptStreamRequestSchema, request));
const deserialize = (bytes: Buffer) => fromBinary(pb.PromptStreamResponseSchema, bytes);

/** One PromptStream call, with at most one request unanswered. */
export class Stream {
  /** The messages that the server has on it. */
  readonly sent = new Snapshot();
  isOpen = true;
  readonly #call: ClientDuplexStream<pb.PromptStreamRequest, pb.PromptStreamResponse>;
  /** They go with the first request. */
  #options: pb.Options | undefined;
  #pending: { resolve(response: pb.PromptStreamResponse): void; reject(failure: Error): void } | undefined;

  constructor(
    readonly channel: Client,
    metadata: Metadata,
    options: pb.Options,
    onEnd: () => void,
  ) {
    this.#options = options;
    const call = (this.#call = channel.makeBidiStreamRequest(PATH, serialize, deserialize, metadata));
    call.on("data", (response: pb.PromptStreamResponse) => {
      // An answer that nobody asked for would be taken for the next request's.
      if (this.#pending) this.#pending.resolve(response);
      else this.cancel();
      this.#pending = undefined;
    });
    // Every error comes as a status too, but one with no listener would end the process.
    call.on("error", () => undefined);
    call.on("status", (ending: StatusObject) => {
      this.isOpen = false;
      this.#pending?.reject(failureOf(ending));
      onEnd();
    });
  }

  exchange(request: pb.PromptStreamRequest, deadline: Deadline): Promise<pb.PromptStreamResponse> {
    request.turn = { ...(request.turn ?? create(pb.FrameStreamRequestSchema)), options: this.#options };
    this.#options = undefined;
    const watchdog = setTimeout(() => {
      this.#pending?.reject(new UnavailableError("the server did not answer"));
    }, deadline.patienceMs);
    const answer = deadline.wait<pb.PromptStreamResponse>((resolve, reject) => {
      this.#pending = { resolve, reject };
      this.#call.write(request);
    });
    return answer.finally(() => {
      clearTimeout(watchdog);
    });
  }

  /** Ends a stream that has no request unanswered. */
  close(): void {
    if (this.isOpen) this.#call.end();
    this.isOpen = false;
  }

  cancel(): void {
    this.isOpen = false;
    this.#call.cancel();
  }
}
