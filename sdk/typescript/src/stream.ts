import { fromBinary, toBinary } from "@bufbuild/protobuf";
import type { Client, ClientDuplexStream, Metadata, StatusObject } from "@grpc/grpc-js";

import type { Deadline } from "./deadline.js";
import { UnavailableError } from "./errors.js";
import * as pb from "./gen/kernelframe/v1/frame_service_pb.js";
import { failureOf } from "./status.js";

export type Call = ClientDuplexStream<pb.FrameStreamRequest, pb.FrameStreamResponse>;

const PATH = `/${pb.FrameService.typeName}/${pb.FrameService.method.frameStream.name}`;

/** The bare gRPC stub. */
export function startCall(channel: Client, metadata: Metadata): Call {
  return channel.makeBidiStreamRequest(PATH, serialize, deserialize, metadata);
}

function serialize(request: pb.FrameStreamRequest): Buffer {
  const bytes = toBinary(pb.FrameStreamRequestSchema, request);
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
}

function deserialize(bytes: Buffer): pb.FrameStreamResponse {
  return fromBinary(pb.FrameStreamResponseSchema, bytes);
}

/** One FrameStream call, with at most one request unanswered. */
export class Stream {
  #open = true;
  #watchdog: NodeJS.Timeout | undefined;
  #resolve: ((response: pb.FrameStreamResponse) => void) | undefined;
  #reject: ((failure: Error) => void) | undefined;

  constructor(
    private readonly call: Call,
    onEnd: () => void,
  ) {
    call.on("data", (response: pb.FrameStreamResponse) => {
      const resolve = this.#resolve;
      this.#resolve = this.#reject = undefined;
      clearTimeout(this.#watchdog);
      // An answer that nobody asked for would be taken for the next request's.
      if (resolve) resolve(response);
      else this.cancel();
    });
    // Every error comes as a status too, but one with no listener would end the process.
    call.on("error", () => undefined);
    call.on("status", (ending: StatusObject) => {
      this.#open = false;
      this.#reject?.(failureOf(ending));
      onEnd();
    });
  }

  get open(): boolean {
    return this.#open;
  }

  exchange(request: pb.FrameStreamRequest, deadline: Deadline): Promise<pb.FrameStreamResponse> {
    return deadline.wait((resolve, reject) => {
      this.#resolve = resolve;
      this.#reject = reject;
      this.#watchdog = setTimeout(giveUp, deadline.patienceMs, reject).unref();
      this.call.write(request);
    });
  }

  /** Ends a stream that has no request unanswered. */
  close(): void {
    if (this.#open) this.call.end();
    this.#open = false;
  }

  cancel(): void {
    this.#open = false;
    clearTimeout(this.#watchdog);
    this.call.cancel();
  }
}

function giveUp(reject: (failure: Error) => void): void {
  reject(new UnavailableError("the server did not answer"));
}
