import { timestampDate } from "@bufbuild/protobuf/wkt";

import type { Miss } from "./errors.js";
import * as pb from "./gen/kernelframe/v1/frame_service_pb.js";

/** Why a keyframe was sent. */
export type Reason = Lowercase<Exclude<keyof typeof pb.KeyframeReason, "UNSPECIFIED">>;

export interface Frame {
  /** What goes into the prompt, unchanged, at the start of a user or system message. */
  readonly text: string;
  readonly isDelta: boolean;
  /** True: send the frame last, in this request only, and do not store it. */
  readonly transient: boolean;
  /** Why the server sent a keyframe. Empty for a delta. */
  readonly reason: Reason | "";
  /** Why the messages' frames could not be built on. Empty if they could. */
  readonly miss: Miss | "";
  /** The anchor that caused a keyframe, where one did. */
  readonly detail: string;
  /** The SHA-256 of the complete kernel block, in hex. */
  readonly digest: string;
  readonly tokens: {
    /** The kernel block in `text`. */
    readonly kernelSent: number;
    /** The complete kernel block. */
    readonly kernelFull: number;
    /** All of `text`, panes included. */
    readonly text: number;
    readonly approximate: boolean;
  };
  /** When the model's answer will take effect, if a clock was given. */
  readonly landsAt: Date | undefined;
  /** The frame's place in its stream, from 1. */
  readonly seq: number;
  /** The version of the notation that `text` is in. */
  readonly formatVersion: number;
  /** The patterns that match nothing, as in `redact: env.*.vaule`. */
  readonly unmatched: readonly string[];
}

/** An unspecified value has no name. One that a newer server has added goes by its number. */
function nameOf(names: Partial<Record<number, string>>, value: number): string {
  return value === 0 ? "" : (names[value]?.toLowerCase() ?? String(value));
}

/** @internal */
export const toMiss = (miss: pb.Miss) => nameOf(pb.Miss, miss) as Miss | "";

/** @internal */
export function toFrame(response: pb.FrameStreamResponse, miss: pb.Miss): Frame {
  const { text, kind, reason, detail, digest, tokens, landsAt, seq } = response;
  const { kernelSent = 0, kernelFull = 0, text: textTokens = 0, approximate = false } = tokens ?? {};
  const isDelta = kind === pb.FrameKind.DELTA;
  return {
    text,
    isDelta,
    transient: response.transient,
    reason: isDelta ? "" : (nameOf(pb.KeyframeReason, reason) as Reason),
    miss: toMiss(miss),
    detail,
    digest,
    tokens: { kernelSent, kernelFull, text: textTokens, approximate },
    landsAt: landsAt && timestampDate(landsAt),
    seq: Number(seq),
    formatVersion: response.formatVersion,
    unmatched: response.unmatched,
  };
}
