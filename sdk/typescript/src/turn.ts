// What a conversation's calls take and return.
import type { CallOptions } from "./deadline.js";
import type { Frame } from "./frame.js";
import type { Wake } from "./request.js";

export type Provider = "anthropic" | "openai-chat" | "openai-responses" | "gemini" | "bedrock";

export interface FrameOptions extends Wake, CallOptions {}

/** What a request cannot show by itself. */
export interface PlacingOptions {
  /** The model's name, if the request has none, or only an alias. */
  model?: string | undefined;
  /** The last message, if it is the assistant's, is the start of a reply for the model to go on with. */
  prefill?: boolean | undefined;
  /** A frame may be a system or developer message. State and panes then have the authority of your instructions. */
  allowSystem?: boolean | undefined;
  /** Where a frame has no safe place, go on without it. The model then sees only the frames that were kept. */
  allowStale?: boolean | undefined;
  /** False: set no cache markers. */
  markers?: boolean | undefined;
}

export interface PrepareOptions extends FrameOptions, PlacingOptions {
  provider: Provider;
}

export interface AppendOptions extends FrameOptions, PlacingOptions {
  /** Unset: it is told from the shape of the messages. */
  provider?: Provider | undefined;
}

/** What `prepare` returns. */
export interface Turn<Request> {
  /** A copy of the request to send, with the legend, the frame and the cache markers. Do not store it. */
  readonly request: Request;
  /** The second argument for Anthropic's SDK. It may hold a header that the request needs. */
  readonly options: { headers?: Record<string, string> };
  readonly frame: Frame;
  /** The frame had no safe place, and `allowStale` let the request go without it. */
  readonly stale: boolean;
  /** Takes the provider's response, or only its usage. Later turns are planned by it, and `savings` counts it. */
  readonly observe: (response: object | null | undefined) => void;
}

/** A frame as a message. OpenAI's Chat and Responses APIs, Anthropic and the AI SDK all take it. */
export interface FrameMessage {
  role: "user";
  content: string;
}

/** What `append` returns. */
export interface Appended<Message> {
  /** A new array: the messages given, less any earlier transient frame, with the frame in its place. */
  messages: Message[];
  frame: Frame;
  /** The frame had no safe place, and `allowStale` let the messages go without it. */
  stale: boolean;
}
