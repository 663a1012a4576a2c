// The settings of a client, and the options of a conversation.
import { create, equals } from "@bufbuild/protobuf";

import { InputError } from "./errors.js";
import * as pb from "./gen/kernelframe/v1/frame_service_pb.js";
import { escapeSurrogates } from "./state.js";

/** Certificates and keys, each as the contents of a PEM file. */
export interface TlsOptions {
  /** The authorities to trust. Unset: Node's own. */
  ca?: string | Uint8Array | undefined;
  /** The client's certificate, for mutual TLS. */
  cert?: string | Uint8Array | undefined;
  /** That certificate's private key. */
  key?: string | Uint8Array | undefined;
  /** The name to expect in the server's certificate, if it is not the address's. */
  serverName?: string | undefined;
}

export interface ClientOptions {
  /** Turns TLS on. */
  tls?: boolean | TlsOptions | undefined;
  /** The bearer token. Beyond loopback it needs `tls` or `plaintextToken`. */
  token?: string | undefined;
  /** Allows the token to be sent without TLS, as inside a service mesh. */
  plaintextToken?: boolean | undefined;
  /** The deadline of a call that sets none. Unset: 10 seconds. */
  timeoutMs?: number | undefined;
  /** How many conversations `conversation(id)` keeps. Unset: 256. */
  poolSize?: number | undefined;
  /** How long a pooled conversation may be idle before its stream is closed. Unset: 10 minutes. */
  idleMs?: number | undefined;
  /** Takes the warnings, each of which is given once. Unset: `process.emitWarning`. */
  onWarning?: ((message: string) => void) | undefined;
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
export function hides({ omit, redact }: Options): boolean {
  return omit.length + redact.length > 0;
}

/** @internal */
export function buildOptions(given: StreamOptions): Options {
  const { refreshAfter, sections = [], keys = {}, resume, omit = [], redact = [], round = {} } = given;
  if (typeof (resume ?? false) !== "boolean") throw new InputError("resume", "must be true or false");
  const options = create(pb.OptionsSchema, {
    policy: choose("policy", POLICIES, given.policy),
    encoding: choose("encoding", ENCODINGS, given.encoding),
    tokenizer: choose("tokenizer", TOKENIZERS, given.tokenizer),
    refreshAfter: refreshAfter === undefined ? undefined : checkCount("refreshAfter", refreshAfter),
    sections: [...sections],
    keys: Object.fromEntries(Object.entries(keys).map(([path, field]) => [escapeSurrogates(path), field])),
    resume,
    cacheReadPrice: checkPrice("cacheReadPrice", given.cacheReadPrice),
    cacheWritePrice: checkPrice("cacheWritePrice", given.cacheWritePrice),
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
  const check = (pattern: string, decimals: unknown) => checkCount(`round[${JSON.stringify(pattern)}]`, decimals);
  return Object.fromEntries(Object.entries(round).map(([key, value]) => [escapeSurrogates(key), check(key, value)]));
}

function checkCount(place: string, count: unknown): number {
  if (typeof count === "number" && count === count >>> 0) return count;
  throw new InputError(place, "must be a whole number from 0 to 4294967295");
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
