// Every 1.x copy of @opentelemetry/api in a process shares its state under these keys. Reading them needs no
// import, which would be a dependency, or else an optional one that bundlers fail on.
const API = Symbol.for("opentelemetry.js.api.1");
const SPAN = Symbol.for("OpenTelemetry Context Key SPAN");

interface Span {
  spanContext(): { traceId: string; spanId: string; traceFlags: number };
}

interface Api {
  context?: { active(): { getValue(key: symbol): Span | undefined } };
}

/** Returns the current OpenTelemetry span in the W3C's form, or "" if there is none. */
export function traceparent(): string {
  const span = (globalThis as { [API]?: Api })[API]?.context?.active().getValue(SPAN);
  if (!span) return "";
  const { traceId, spanId, traceFlags } = span.spanContext();
  return /^0*$/.test(traceId) ? "" : `00-${traceId}-${spanId}-${traceFlags.toString(16).padStart(2, "0")}`;
}
