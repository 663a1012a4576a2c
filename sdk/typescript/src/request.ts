import { create } from "@bufbuild/protobuf";
import { durationFromMs, timestampFromDate } from "@bufbuild/protobuf/wkt";

import { InputError } from "./errors.js";
import * as pb from "./gen/kernelframe/v1/frame_service_pb.js";
import { hides, type Options } from "./options.js";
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

/** @internal */
export function buildRequest(state: State, { panes, clock }: Wake, options: Options): pb.FrameStreamRequest {
  const request = create(pb.FrameStreamRequestSchema);
  request.state =
    state instanceof TypedKernel
      ? { case: "kernel", value: state.message }
      : { case: "stateJson", value: stateJson(state, hides(options)) };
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
    return durationFromMs(ms);
  };
  return create(pb.ClockSchema, {
    vantage: timestampFromDate(vantage),
    measured: duration("measuredMs", measuredMs),
    buffer: duration("bufferMs", bufferMs),
  });
}
