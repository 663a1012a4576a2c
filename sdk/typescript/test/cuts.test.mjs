import assert from "node:assert/strict";
import { test } from "node:test";

import { kernel } from "kernelframe";
import { prepareFrames } from "kernelframe/ai";

import { newClient } from "./common.mjs";

const STATE = { token: "hunter2", noise: "crackle", price: 1.23456 };
const CUTS = { omit: ["noise"], redact: ["token", "tokne"], round: { price: 2 } };

test("cuts reach every stream, and a misspelt one warns once", async (t) => {
  const warnings = [];
  const client = newClient(t, { onWarning: (message) => warnings.push(message) });
  const conversation = client.conversation(CUTS);
  const frames = [await client.keyframe(STATE, CUTS), await conversation.frame(STATE, [])];
  conversation.close();
  const prepareStep = prepareFrames(conversation, () => STATE, { onFrame: (frame) => frames.push(frame) });
  await prepareStep({ messages: [{ role: "user", content: "Go." }] });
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

test("where anything is hidden, an error names no key beneath the top level", async (t) => {
  const client = newClient(t);
  const state = { "a.b": [{ logins: { hunter2: { at() {} } } }] };
  await assert.rejects(client.keyframe(state), { name: "InputError", place: 'state."a.b"[0].logins.hunter2.at' });
  // The server matches in any letter case, and through lists.
  for (const pattern of ["*.*.logins", '"A.B".LOGINS']) {
    await assert.rejects(client.keyframe(state, { omit: [pattern] }), { place: 'state."a.b"' }, pattern);
    await assert.rejects(
      client.conversation({ redact: [pattern] }).frame(state, []),
      { place: 'state."a.b"' },
      pattern,
    );
  }

  const pins = new Map([1234, "1234"].map((pin) => [pin, true]));
  await assert.rejects(client.keyframe({ pins }), /both written 1234/);
  await assert.rejects(client.keyframe({ pins }, { redact: ["pins"] }), /both written the same$/);
  // No pattern is known yet when a typed kernel is built.
  assert.throws(() => kernel({ budget: { extra: state } }), { place: "kernel.budget.extra" });
});
