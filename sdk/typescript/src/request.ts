import { create, equals } from "@bufbuild/protobuf";
import { timestampFromDate } from "@bufbuild/protobuf/wkt";

import { InputError } from "./errors.js";
import * as pb from "./gen/kernelframe/v1/frame_service_pb.js";
import { hiddenBy } from "./paths.js";
import { escapeSurrogates, stateJson } from "./state.js";
import { traceparent } from "./tracing.js";
import { TypedKernel } from "./typed.js";

/** The whole current state: native data, JSON text, or the result of `kernel`. */
export type State = object | string;

/** Text to show after the kernel on this turn only. */
export interface Pane {
  title?: string;
  body?: string;
  /** Anchors of safety facts that the server repeats beside the pane. */
  restates?: readonly string[];
}

/** The times from which a frame's `landsAt` is worked out. */
export interface Clock {
  /** When the state was read. */
  vantage: Date;
  /** How long the model takes to answer. */
  measuredMs?: number;
  /** A margin on top of that. */
  bufferMs?: number;
}

/** What a frame carries besides the state. */
export interface Wake {
  panes?: readonly Pane[] | undefined;
  clock?: Clock | undefined;
}

const POLICIES = {
  auto: pb.CachePolicy.AUTO,
  "conversation-cached": pb.CachePolicy.CONVERSATION_CACHED,
  conversation: pb.CachePolicy.CONVERSATION,
  "stateless-redraw": pb.CachePolicy.STATELESS_REDRAW,
  checkpointed: pb.CachePolicy.CHECKPOINTED,
};
const ENCODINGS = { fields: pb.Encoding.FIELDS, compact: pb.Encoding.COMPACT };
const TOKENIZERS = { cl100k: pb.Tokenizer.CL100K, o200k: pb.Tokenizer.O200K };

/** How a conversation's frames are made. The server has a default for each. */
export interface StreamOptions {
  policy?: keyof typeof POLICIES;
  encoding?: keyof typeof ENCODINGS;
  tokenizer?: keyof typeof TOKENIZERS;
  /** Kept deltas in a row before a keyframe; 0 for never. */
  refreshAfter?: number;
  /** Fixes the top-level keys of native state, and their order. */
  sections?: readonly string[];
  /** Maps the anchor of a list to the field that identifies its rows. */
  keys?: Readonly<Record<string, string>>;
  /** Builds on frames that another process or stream wrote. Unset: `prepare` does, and `frame` and `append` do not. */
  resume?: boolean;
  /** For the checkpointed policy: the price of a token read from the provider's cache, over the input price. */
  cacheReadPrice?: number;
  /** Likewise, of a token written to the cache. */
  cacheWritePrice?: number;
  /** Patterns of what to leave out: anchors in which `*` is any one member or element, and `**` any number of them. */
  omit?: readonly string[];
  /** Patterns of values to show only as `<redacted>`. */
  redact?: readonly string[];
  /** Maps a pattern to the decimals that the numbers at or beneath it are rounded to. */
  round?: Readonly<Record<string, number>>;
}

/** @internal A conversation's options, and whether `resume` was given as false. */
export type Options = pb.Options & { noResume: boolean };

/** @internal */
export function areEqual(a: Options, b: Options): boolean {
  return a.noResume === b.noResume && equals(pb.OptionsSchema, a, b);
}

/** @internal */
export function buildOptions({
  policy,
  encoding,
  tokenizer,
  refreshAfter,
  sections = [],
  keys = {},
  resume,
  cacheReadPrice,
  cacheWritePrice,
  omit = [],
  redact = [],
  round = {},
}: StreamOptions): Options {
  if (refreshAfter !== undefined && refreshAfter !== refreshAfter >>> 0) {
    throw new InputError("refreshAfter", "must be a whole number from 0 to 4294967295");
  }
  if (typeof (resume ?? false) !== "boolean") throw new InputError("resume", "must be true or false");
  const options = create(pb.OptionsSchema, {
    policy: choose("policy", POLICIES, policy),
    encoding: choose("encoding", ENCODINGS, encoding),
    tokenizer: choose("tokenizer", TOKENIZERS, tokenizer),
    refreshAfter,
    sections: [...sections],
    keys: Object.fromEntries(Object.entries(keys).map(([path, field]) => [escapeSurrogates(path), field])),
    resume,
    cacheReadPrice: checkPrice("cacheReadPrice", cacheReadPrice),
    cacheWritePrice: checkPrice("cacheWritePrice", cacheWritePrice),
    omit: buildPatterns("omit", omit),
    redact: buildPatterns("redact", redact),
    round: buildRound(round),
  });
  return { ...options, noResume: resume === false };
}

function buildPatterns(place: string, patterns: unknown): string[] {
  if (!Array.isArray(patterns) || !patterns.every((pattern) => typeof pattern === "string")) {
    throw new InputError(place, "must be an array of strings");
  }
  return patterns.map(escapeSurrogates);
}

function buildRound(round: unknown): Record<string, number> {
  if (typeof round !== "object" || round === null || Symbol.iterator in round) {
    throw new InputError("round", "must be a plain object, from patterns to decimals");
  }
  return Object.fromEntries(
    Object.entries(round).map(([pattern, decimals]: [string, unknown]) => {
      if (typeof decimals !== "number" || decimals !== decimals >>> 0) {
        throw new InputError(`round[${JSON.stringify(pattern)}]`, "must be a whole number, 0 or more");
      }
      return [escapeSurrogates(pattern), decimals];
    }),
  );
}

function checkPrice(place: string, price: number | undefined): number | undefined {
  if (price === undefined || (Number.isFinite(price) && price >= 0)) return price;
  throw new InputError(place, "must be a finite number, 0 or more");
}

function choose<Value>(place: string, choices: Record<string, Value>, name: string | undefined): Value | undefined {
  if (name === undefined) return undefined;
  if (!Object.hasOwn(choices, name)) throw new InputError(place, `must be one of ${Object.keys(choices).join(", ")}`);
  return choices[name];
}

/** @internal */
export function buildRequest(
  state: State,
  { panes, clock }: Wake,
  { omit, redact }: pb.Options,
): pb.FrameStreamRequest {
  const request = create(pb.FrameStreamRequestSchema);
  request.state =
    state instanceof TypedKernel
      ? { case: "kernel", value: state.message }
      : { case: "stateJson", value: stateJson(state, (path) => hiddenBy([...omit, ...redact], path)) };
  request.traceparent = traceparent();
  if (panes) request.panes = panes.map(buildPane);
  if (clock) request.clock = buildClock(clock);
  return request;
}

function buildPane({ title = "", body = "", restates = [] }: Pane, index: number): pb.Pane {
  if (!Array.isArray(restates) || [title, body, ...(restates as unknown[])].some((text) => typeof text !== "string")) {
    throw new InputError(`panes[${index}]`, "title and body must be strings, and restates an array of them");
  }
  return create(pb.PaneSchema, {
    title: escapeSurrogates(title),
    body: escapeSurrogates(body),
    restates: (restates as string[]).map(escapeSurrogates),
  });
}

function buildClock({ vantage, measuredMs = 0, bufferMs = 0 }: Clock): pb.Clock {
  if (!(vantage instanceof Date) || Number.isNaN(vantage.getTime()))
    throw new InputError("clock.vantage", "must be a valid Date");
  const duration = (name: string, ms: number) => {
    if (!(ms >= 0 && ms <= Number.MAX_SAFE_INTEGER))
      throw new InputError(`clock.${name}`, "must be a finite number, 0 or more");
    return { seconds: BigInt(Math.floor(ms / 1000)), nanos: Math.floor((ms % 1000) * 1e6) };
  };
  return create(pb.ClockSchema, {
    vantage: timestampFromDate(vantage),
    measured: duration("measuredMs", measuredMs),
    buffer: duration("bufferMs", bufferMs),
  });
}
