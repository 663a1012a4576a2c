import assert from "node:assert/strict";
import { test } from "node:test";

import { context, INVALID_SPAN_CONTEXT, trace } from "@opentelemetry/api";
import { AsyncLocalStorageContextManager } from "@opentelemetry/context-async-hooks";

import { buildOptions } from "../dist/options.js";
import { buildRequest } from "../dist/request.js";

test("a request carries the current OpenTelemetry span, if there is one", (t) => {
  const traceparent = () => buildRequest({}, {}, buildOptions({})).traceparent;
  assert.equal(traceparent(), "");
  context.setGlobalContextManager(new AsyncLocalStorageContextManager());
  t.after(() => context.disable());
  const within = (span) => context.with(trace.setSpanContext(context.active(), span), traceparent);
  const [traceId, spanId] = ["ab".repeat(16), "cd".repeat(8)];
  assert.equal(within({ traceId, spanId, traceFlags: 1 }), `00-${traceId}-${spanId}-01`);
  assert.equal(within(INVALID_SPAN_CONTEXT), "");
  assert.equal(traceparent(), "");
});
