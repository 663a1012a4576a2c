// Histories that the release 9192657 stored, on models that bind their thinking to the frames before it.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";

import { newAgent } from "./chat/agents.mjs";
import { readSoundLog, takeTurn } from "./chat/thread.mjs";
import { mock, newClient } from "./common.mjs";

const STORED = readFileSync(new URL("stored-9192657.jsonl", import.meta.url), "utf8");
const LOOP = [{ tool_calls: [{}] }, { text: "Done." }].map((reply) => ({ ...reply, thinking: true }));

for (const line of STORED.trim().split("\n")) {
  const { agent: name, ...stored } = JSON.parse(line);
  const [caller, provider, model, allowSystem] = name.split(", ");
  const agent = newAgent(caller, { provider, model });

  test(`${name}: a stored history goes on from its frames, with all its thinking`, async (t) => {
    const warnings = [];
    const client = newClient(t, { onWarning: (message) => warnings.push(message) });
    const options = { secret: "a secret of the test", allowSystem: Boolean(allowSystem) };
    let thread = { ...stored, url: mock.newUrl(), frames: [] };
    for (const say of ["Again.", "Once more."]) {
      thread = await takeTurn(client, agent, thread, { say, replies: LOOP, options });
    }
    const earlier = stored.ticks.length;
    const log = await readSoundLog(client, { ...thread, ticks: thread.ticks.slice(earlier) });
    const thoughts = log.map(({ body }) => JSON.stringify(body).match(/Thought \d+|"rs_\d+/g).length);
    assert.deepEqual(thoughts, [4, 5, 6, 7]);
    assert.deepEqual([thread.frames.includes("miss"), warnings], [false, []]);
  });
}
