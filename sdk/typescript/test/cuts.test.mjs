import assert from "node:assert/strict";
import { test } from "node:test";

import { prepareFrames } from "kernelframe/ai";

import { Stream } from "../dist/stream.js";
import { serve } from "./server.mjs";

const STATE = { token: "hunter2", noise: "crackle", price: 1.23456 };
const CUTS = { omit: ["noise"], redact: ["token", "tokne"], round: { price: 2 } };

test("cuts reach every stream, and a misspelt one warns once", async (t) => {
  const warnings = [];
  const { client } = await serve(t, { onWarning: (message) => warnings.push(message) });
  const conversation = client.conversation(CUTS);
  const frames = [await client.keyframe(STATE, CUTS), await conversation.frame(STATE, [])];
  conversation.close();
  const prepareStep = prepareFrames(conversation, () => STATE, { onFrame: (frame) => frames.push(frame) });
  await prepareStep({ messages: [{ role: "user", content: "Go." }] });
  // This takes a stream with another policy.
  const request = { truncation: "auto", input: [] };
  frames.push((await conversation.prepare(STATE, request, { provider: "openai-responses" })).frame);

  assert.equal(frames.length, 4);
  for (const { text, unmatched } of frames) {
    assert.doesNotMatch(text, /hunter2|crackle/);
    assert.match(text, /price=1\.23\n/);
    assert.deepEqual(unmatched, ["redact: tokne"]);
  }
  assert.equal(warnings.length, 1);
  assert.match(warnings[0], /redact: tokne$/);

  for (const wrong of [{ omit: "noise" }, { redact: "token" }, { round: "price" }, { round: { price: -1 } }]) {
    assert.throws(() => client.conversation(wrong), { name: "InputError" });
  }
});

test("a server that is too old for cuts gives no frame", async (t) => {
  const { client } = await serve(t);
  const { exchange } = Stream.prototype;
  t.mock.method(Stream.prototype, "exchange", async function (...args) {
    return { ...(await exchange.apply(this, args)), formatVersion: 0 };
  });
  for (const options of [{ omit: ["token"] }, { redact: ["token"] }]) {
    await assert.rejects(client.keyframe(STATE, options), { name: "RefusedError", message: /too old/ });
  }
  assert.equal((await client.keyframe(STATE)).formatVersion, 1);
});
