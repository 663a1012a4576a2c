/** The base of every error that this package throws. */
export class KernelframeError extends Error {
  override name = "KernelframeError";
}

/** An argument cannot be sent as it is. Nothing was sent. */
export class InputError extends KernelframeError {
  override name = "InputError";

  /** @param place Where the fault is, such as `state.orders[3].px`. */
  constructor(
    readonly place: string,
    problem: string,
  ) {
    super(`${place}: ${problem}`);
  }
}

/** The server refused the request, and would refuse it again. */
export class RefusedError extends KernelframeError {
  override name = "RefusedError";

  /** @param code The gRPC status, such as `INVALID_ARGUMENT`. */
  constructor(
    readonly code: string,
    detail: string,
  ) {
    super(`${code}: ${detail}`);
  }
}

/** No frame could be had before the deadline. `cause` is the last failure, if there was one. */
export class UnavailableError extends KernelframeError {
  override name = "UnavailableError";
}

/** The client was closed before or during the call. */
export class ClosedError extends KernelframeError {
  override name = "ClosedError";

  constructor() {
    super("the client is closed");
  }
}

/** Why the provider would refuse user text at the end of some messages. */
export type Obstacle = "server_tool" | "system_frame" | "tool_result";

/** The model does not have the current state, and there is nowhere to put it that the provider accepts. */
export class NoSafePlaceError extends KernelframeError {
  override name = "NoSafePlaceError";

  constructor(
    readonly reason: Obstacle,
    message: string,
  ) {
    super(message);
  }
}

/** Why some messages are not known to hold the kernel. */
export type Miss = "no_keyframe" | "frame_missing" | "foreign_frame";

/** The messages given to `check` do not hold the current kernel. */
export class NotHeldError extends KernelframeError {
  override name = "NotHeldError";

  constructor(readonly miss: Miss) {
    super(`the messages do not hold the current kernel: ${miss}`);
  }
}
