import assert from "node:assert/strict";
import { test } from "node:test";

import { serve, stateAt } from "./server.mjs";

const ANSWER = { role: "assistant", content: "Noted." };

/** Serves `threads` histories for `rounds` turns each, and returns the warnings. */
async function warningsOf(t, { conversation, threads = 1, rounds = 8, store = (message) => message }) {
  const warnings = [];
  const { client } = await serve(t, { onWarning: (message) => warnings.push(message) });
  const histories = Array.from({ length: threads }, () => []);
  for (let turn = 0; turn < rounds; turn++) {
    for (const [thread, history] of histories.entries()) {
      const { text } = await conversation(client, `hunter2-${thread}`, turn).frame(stateAt(`hunter2-${turn}`), history);
      history.push(store({ role: "user", content: text }), ANSWER);
    }
  }
  assert.doesNotMatch(warnings.join(), /hunter2/);
  return warnings;
}

const pooled = (options) => (client, id) => client.conversation(id, options);
const reshape = ({ content }) => ({ author: "user", body: [content] });

const CAUSES = {
  "a new conversation for each request": [
    { conversation: (client) => client.conversation() },
    /another process.*resume/,
  ],
  "workers that take turns": [
    { conversation: (client, _, turn) => client.conversation(`${turn % 4}`) },
    /another process/,
  ],
  "a full pool": [{ conversation: pooled(), threads: 300, rounds: 2 }, /pool was full.*poolSize.*resume/],
  "an unknown shape": [{ conversation: pooled(), store: reshape }, /unknown message shape/],
  "an unknown shape in new conversations": [
    { conversation: (client) => client.conversation({ resume: true }), store: reshape },
    /unknown message shape/,
  ],
  "frames that are not kept": [{ conversation: pooled(), store: () => ANSWER }, /Keep each frame/],
};

for (const [name, [setup, advice]] of Object.entries(CAUSES)) {
  test(`one warning names the cause: ${name}`, async (t) => {
    const warnings = await warningsOf(t, setup);
    assert.equal(warnings.length, 1);
    assert.match(warnings[0], advice);
  });
}

test("with resume, neither new conversations nor a full pool give a warning", async (t) => {
  assert.deepEqual(await warningsOf(t, { conversation: (client) => client.conversation({ resume: true }) }), []);
  assert.deepEqual(await warningsOf(t, { conversation: pooled({ resume: true }), threads: 300, rounds: 2 }), []);
});
