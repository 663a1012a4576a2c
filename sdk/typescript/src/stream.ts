import { fromBinary, toBinary } from "@bufbuild/protobuf";
import type { Client, ClientDuplexStream, Metadata, StatusObject } from "@grpc/grpc-js";

import type { Deadline } from "./deadline.js";
import { UnavailableError } from "./errors.js";
import * as pb from "./gen/kernelframe/v1/frame_service_pb.js";
import { DELTA_LEAD, KEYFRAME_LEAD } from "./holding.js";
import { failureOf } from "./status.js";

export type Call = ClientDuplexStream<pb.FrameStreamRequest, pb.FrameStreamResponse>;

const PATH = `/${pb.FrameService.typeName}/${pb.FrameService.method.frameStream.name}`;

/** Starts a FrameStream call, with no checks or retries. */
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
  #seq = 0n;
  #pending: { resolve(response: pb.FrameStreamResponse): void; reject(failure: Error): void } | undefined;

  constructor(
    private readonly call: Call,
    onEnd: () => void,
  ) {
    call.on("data", (response: pb.FrameStreamResponse) => {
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

  async exchange(request: pb.FrameStreamRequest, deadline: Deadline): Promise<pb.FrameStreamResponse> {
    const watchdog = setTimeout(() => {
      this.#pending?.reject(new UnavailableError("the server did not answer"));
    }, deadline.patienceMs);
    const answer = deadline.wait<pb.FrameStreamResponse>((resolve, reject) => {
      this.#pending = { resolve, reject };
      this.call.write(request);
    });
    const response = await answer.finally(() => {
      clearTimeout(watchdog);
    });
    if (!isAnswer(request, response, ++this.#seq)) throw new Error("the server's response does not answer the request");
    return response;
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

/** Keeps a faulty server or proxy from passing off an empty or stale frame, or a delta that the model has no base for. */
function isAnswer(
  { holds, transcript }: pb.FrameStreamRequest,
  response: pb.FrameStreamResponse,
  seq: bigint,
): boolean {
  const isDelta = response.kind === pb.FrameKind.DELTA;
  const hasBase = transcript ? transcript.frames.length > 0 : Boolean(holds);
  if (response.seq !== seq || !response.digest || (isDelta && !hasBase)) return false;
  return response.text.startsWith(`${isDelta ? DELTA_LEAD : KEYFRAME_LEAD}\n`);
}
