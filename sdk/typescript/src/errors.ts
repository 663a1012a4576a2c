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

const OBSTACLES = {
  server_tool: "a tool that the provider runs is still pending, and until it ends the provider refuses user text",
  system_frame: "the messages end in a system message that holds a frame, and no user message may follow that",
  tool_result: "this model refuses user text after a tool result",
  reasoning:
    "a user message would erase the model's reasoning in this tool loop. If the model has a setting that keeps " +
    'reasoning, such as preserve_thinking or, from gpt-5.4 on, reasoning.context "all_turns", set it. If you passed no model, pass it, since only some lose their reasoning',
};

/** Why user text cannot go at the end of some messages. */
export type Obstacle = keyof typeof OBSTACLES;

/** The model does not have the current state, and there is nowhere to put it that the provider accepts without harm. */
export class NoSafePlaceError extends KernelframeError {
  override name = "NoSafePlaceError";

  constructor(readonly reason: Obstacle) {
    super(
      `there is no safe place for the frame: ${OBSTACLES[reason]}. Set allowSystem to send the frame as a system ` +
        "message, if the model takes one there, or allowStale to go on with whatever older state the messages hold.",
    );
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
