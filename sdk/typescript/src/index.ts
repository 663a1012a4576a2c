export { Client } from "./client.js";
export type { Appended, Conversation, FrameOptions } from "./conversation.js";
export type { CallOptions } from "./deadline.js";
export {
  ClosedError,
  InputError,
  KernelframeError,
  type Miss,
  NotHeldError,
  RefusedError,
  UnavailableError,
} from "./errors.js";
export type { Frame, Reason } from "./frame.js";
export type { FrameMessage } from "./messages.js";
export type { ClientOptions, TlsOptions } from "./options.js";
export type { Clock, Pane, State, StreamOptions, Wake } from "./request.js";
export { anchor, NONE, UNKNOWN } from "./state.js";
export { kernel, type KernelInput, type TypedKernel } from "./typed.js";
