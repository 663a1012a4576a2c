import { BinaryReader, WireType } from "@bufbuild/protobuf/wire";
import { status, type StatusObject } from "@grpc/grpc-js";

import { RefusedError } from "./errors.js";

// The codes that grpc-js or a proxy reports when a connection or a stream is cut.
const DROPPED = new Set([
  status.OK,
  status.CANCELLED,
  status.INTERNAL,
  status.UNAVAILABLE,
  status.UNKNOWN,
  status.ABORTED,
  status.DEADLINE_EXCEEDED,
]);

/** Returns a RefusedError if a new stream would end in the same way, and otherwise a plain Error. */
export function failureOf({ code, details, metadata }: StatusObject): Error {
  const [trailer] = metadata.get("grpc-status-details-bin");
  const advice = Buffer.isBuffer(trailer) ? retryAdvice(trailer) : undefined;
  const retry = advice === undefined ? DROPPED.has(code) : advice === "elsewhere";
  return retry ? new Error(`${status[code]}: ${details}`) : new RefusedError(status[code], details);
}

/** Reads the "retry" metadata of the kernelframe ErrorInfo in a google.rpc.Status. */
function retryAdvice(rpcStatus: Uint8Array): string | undefined {
  try {
    const info = fields(rpcStatus, 3)
      .filter((any) => text(any, 1).endsWith("/google.rpc.ErrorInfo"))
      .flatMap((any) => fields(any, 2))
      .find((errorInfo) => text(errorInfo, 2) === "kernelframe");
    const entry = info && fields(info, 3).find((metadata) => text(metadata, 1) === "retry");
    return entry && text(entry, 2);
  } catch {
    // A proxy's details need not be protobuf. The code alone decides then.
    return undefined;
  }
}

function fields(message: Uint8Array, wanted: number): Uint8Array[] {
  const found = [];
  for (const reader = new BinaryReader(message); reader.pos < reader.len;) {
    const [number, wireType] = reader.tag();
    if (number === wanted && wireType === WireType.LengthDelimited) found.push(reader.bytes());
    else reader.skip(wireType, number);
  }
  return found;
}

function text(message: Uint8Array, number: number): string {
  return new TextDecoder().decode(fields(message, number)[0]);
}
