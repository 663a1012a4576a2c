import assert from "node:assert/strict";
import { test } from "node:test";

import { context, INVALID_SPAN_CONTEXT, trace } from "@opentelemetry/api";
import { AsyncLocalStorageContextManager } from "@opentelemetry/context-async-hooks";

import { buildOptions, buildRequest } from "../dist/request.js";
import { serve, stateAt } from "./server.mjs";

/** The server's counts of misses and of wasted keyframes, less those that are 0. */
async function counts(server) {
  const page = await (await fetch(`http://${server.metrics}/metrics`)).text();
  const lines = page.matchAll(
    /^kernelframe_caller_(?:misses_total.*miss="(\w+)"|frame_traits_total.*"wasted").* ([1-9]\d*)$/gm,
  );
  return Object.fromEntries([...lines].map(([, miss, count]) => [miss ?? "wasted", Number(count)]));
}

test("the server is told of each miss, and of none where a keyframe was asked for or frames resume", async (t) => {
  const { server, client } = await serve(t);
  const conversation = client.conversation();
  const messages = [(await conversation.frame(stateAt(0), [])).text];
  assert.deepEqual(await counts(server), { no_keyframe: 1 });

  await conversation.frame(stateAt(1), messages);
  await client.keyframe(stateAt(1), { policy: "conversation" });
  assert.ok((await client.conversation({ resume: true }).frame(stateAt(1), messages)).isDelta);
  assert.deepEqual(await counts(server), { no_keyframe: 1 });

  await conversation.frame(stateAt(2), messages);
  assert.deepEqual(await counts(server), { no_keyframe: 1, frame_missing: 1, wasted: 1 });
  await client.conversation().frame(stateAt(2), messages);
  assert.deepEqual(await counts(server), { no_keyframe: 1, frame_missing: 1, foreign_frame: 1, wasted: 2 });
});

test("a request carries the current OpenTelemetry span, if there is one", () => {
  const traceparent = () => buildRequest({}, {}, buildOptions({})).traceparent;
  assert.equal(traceparent(), "");
  context.setGlobalContextManager(new AsyncLocalStorageContextManager());
  const within = (span) => context.with(trace.setSpanContext(context.active(), span), traceparent);
  const [traceId, spanId] = ["ab".repeat(16), "cd".repeat(8)];
  assert.equal(within({ traceId, spanId, traceFlags: 1 }), `00-${traceId}-${spanId}-01`);
  assert.equal(within(INVALID_SPAN_CONTEXT), "");
  assert.equal(traceparent(), "");
});
