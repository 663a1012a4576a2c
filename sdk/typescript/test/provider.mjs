import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";

import { inRepository } from "./server.mjs";

/** The strict mock provider, on a free loopback port for as long as the test lasts. */
export async function startProvider(t) {
  const child = spawn(inRepository("bin/mockprovider"), { stdio: ["pipe", "pipe", "inherit"] });
  t.after(() => child.stdin.end());
  const [origin] = await once(createInterface(child.stdout), "line");
  const url = `${origin}/test`;
  const log = async () => (await fetch(`${url}/mock/log`)).json();
  return {
    url,
    log,
    async script(replies, more = {}) {
      const response = await fetch(`${url}/mock/script`, {
        method: "POST",
        body: JSON.stringify({ replies, ...more }),
      });
      assert.ok(response.ok, await response.text());
    },
    /** Returns the log, once each request is shown to be accepted, to lose no reasoning and to hold its state. */
    async assertSound(client, states) {
      const entries = await log();
      assert.equal(entries.length, states.length);
      for (const [i, { refusal, dropped_reasoning, digest }] of entries.entries()) {
        const expected = (await client.keyframe(states[i])).digest;
        assert.deepEqual([i, refusal, dropped_reasoning, digest], [i, null, 0, expected]);
      }
      return entries;
    },
  };
}

/** Long enough for every model to cache. */
export const INSTRUCTIONS = "Trade within the limits, and explain each order. ".repeat(500);

/** Fails unless each request read most of the one before it from the cache. */
export function assertCached(entries) {
  for (const [i, { bill }] of entries.slice(1).entries()) {
    const unread = entries[i].bill.input - bill.read;
    assert.ok(unread < 100, `request ${i + 1} did not read ${unread} tokens of the one before`);
  }
}
