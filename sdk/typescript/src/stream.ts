import { fromBinary, toBinary } from "@bufbuild/protobuf";
import type { Client, ClientDuplexStream, Metadata, StatusObject } from "@grpc/grpc-js";

import type { Deadline } from "./deadline.js";
import { UnavailableError } from "./errors.js";
import * as pb from "./gen/kernelframe/v1/frame_service_pb.js";
import { failureOf } from "./status.js";

export type Call = ClientDuplexStream<pb.PromptStreamRequest, pb.PromptStreamResponse>;

const PATH = `/${pb.FrameService.typeName}/${pb.FrameService.method.promptStream.name}`;

/** Starts a PromptStream call, with no checks or retries. */
export function startCall(channel: Client, metadata: Metadata): Call {
  return channel.makeBidiStreamRequest(PATH, serialize, deserialize, metadata);
}

function serialize(request: pb.PromptStreamRequest): Buffer {
  const bytes = toBinary(pb.PromptStreamRequestSchema, request);
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
}

function deserialize(bytes: Buffer): pb.PromptStreamResponse {
  return fromBinary(pb.PromptStreamResponseSchema, bytes);
}

/** One PromptStream call, with at most one request unanswered. */
export class Stream {
  #open = true;
  #pending: { resolve(response: pb.PromptStreamResponse): void; reject(failure: Error): void } | undefined;

  constructor(
    private readonly call: Call,
    onEnd: () => void,
  ) {
    call.on("data", (response: pb.PromptStreamResponse) => {
      // An answer that nobody asked for would be taken for the next request's.
      if (this.#pending) this.#pending.resolve(response);
      else this.cancel();
      this.#pending = undefined;
    });
    // Every error comes as a status too, but one with no listener would end the process.
    call.on("error", () => undefined);
    call.on("status", (ending: StatusObject) => {
      this.#open = false;
      this.#pending?.reject(failureOf(ending));
      onEnd();
    });
  }

  get open(): boolean {
    return this.#open;
  }

  exchange(request: pb.PromptStreamRequest, deadline: Deadline): Promise<pb.PromptStreamResponse> {
    const watchdog = setTimeout(() => {
      this.#pending?.reject(new UnavailableError("the server did not answer"));
    }, deadline.patienceMs);
    const answer = deadline.wait<pb.PromptStreamResponse>((resolve, reject) => {
      this.#pending = { resolve, reject };
      this.call.write(request);
    });
    return answer.finally(() => {
      clearTimeout(watchdog);
    });
  }

  /** Ends a stream that has no request unanswered. */
  close(): void {
    if (this.#open) this.call.end();
    this.#open = false;
  }

  cancel(): void {
    this.#open = false;
    this.call.cancel();
  }
}
