// Runs every agent through every scenario, by the provider's real SDK, against the strict mock.
import assert from "node:assert/strict";
import { fork } from "node:child_process";
import { once } from "node:events";
import { after, describe, test } from "node:test";

import { AGENTS } from "./grid/agents.mjs";
import { SCENARIOS, turnsInNewProcesses } from "./grid/scenarios.mjs";
import { newThread, readSoundLog } from "./grid/thread.mjs";
import { startProvider } from "./provider.mjs";
import { connect, Server } from "./server.mjs";

const [server, mock] = await Promise.all([Server.start(), startProvider()]);
after(() => Promise.all([server.kill(), mock.stop()]));
const client = connect({ after }, server.address);

/** The most tokens of one request that the next may fail to read from the cache: those of a transient frame. */
const UNCACHED_TOKENS = 100;

/** A cell runs under each policy. The AI SDK's agents store model messages, or stream to UI messages. */
function startThreads({ aiSdk, example, binds }, turns, more) {
  const ui = Boolean(aiSdk && !example);
  let settings = [{ ui }, { policy: "checkpointed", resume: true }, { policy: "stateless-redraw" }];
  // The adapter is the same code on both versions of the AI SDK, so they share out the two other policies.
  if (ui) settings.splice(aiSdk === 6 ? 2 : 1, 1);
  // A still state needs no new frame only if the last one is there. A transient one is not, unless the model binds.
  if (!binds && turns.some(({ still }) => still)) settings = ui ? [{ ui }, {}] : [{}];
  const serverTools = turns.some(({ replies }) => replies[0].server_tool);
  return settings.map((setting) => newThread(mock.newUrl(), { serverTools, ...setting, ...more }));
}

async function assertSound(agent, thread, turns) {
  assert.ok(!thread.failure, thread.failure);
  const log = await readSoundLog(client, thread);
  const requests = turns.flatMap((turn) => turn.replies.map((_, step) => ({ ...turn, first: step === 0 })));
  assert.equal(log.length, requests.length);
  let fresh = 0;
  for (const [i, { bill }] of log.entries()) {
    const where = `request ${i} with ${JSON.stringify({ policy: thread.policy, ui: thread.ui })}`;
    const { first, keyframe, chained, regenerate } = requests[i];
    const startsAfresh = i === 0 || (first && keyframe);
    const isKeyframe = startsAfresh || chained || thread.policy === "stateless-redraw";
    assert.equal(thread.frames[i], isKeyframe ? "keyframe" : "delta", where);

    if (startsAfresh) fresh = i;
    if (startsAfresh || agent.uncached) continue;
    const before = log[agent.forgets ? fresh : i - (regenerate ? 2 : 1)].bill.input;
    assert.ok(before - bill.read < UNCACHED_TOKENS, `${where} read ${bill.read} of ${before} tokens from the cache`);
  }
  assert.doesNotMatch(JSON.stringify(thread.history), /cache_?control|cachePoint|breakpoint/i);
  if (agent.aiSdk) assert.doesNotMatch(JSON.stringify(thread.history), /KERNEL/);

  // The mock cannot miss reasoning that was never sent back to it.
  const thoughts = turns.flatMap(({ replies }) => replies).filter(({ thinking }) => thinking).length;
  const sentBack = JSON.stringify(log.at(-1).body).match(/Thought \d+|"rs_\d+/g) ?? [];
  if (thoughts > 0) assert.equal(sentBack.length, thoughts - 1);
}

/** Starts a process, and returns a function by which it takes a thread's turn. */
function startProcess() {
  const env = { ...process.env, FRAME_SECRET: "a secret of the test", NODE_NO_WARNINGS: "1" };
  const child = fork(new URL("grid/process.mjs", import.meta.url), [server.address], { env });
  const exited = once(child, "exit").then(([code]) => [{ failure: `the process exited with ${code}` }]);
  return {
    async takeTurn({ name }, thread, turn) {
      if (thread.failure) return thread;
      child.send({ name, thread, turn });
      return (await Promise.race([once(child, "message"), exited]))[0];
    },
    stop: () => child.connected && child.disconnect(),
  };
}

const lasting = startProcess();
after(lasting.stop);

for (const agent of AGENTS.values()) {
  describe(agent.name, () => {
    for (const [name, scenario] of Object.entries(SCENARIOS)) {
      const turns = scenario(agent);
      test(name, { skip: typeof turns === "string" && `no such cell: ${turns}` }, async () => {
        for (let thread of startThreads(agent, turns)) {
          for (const turn of turns) thread = await lasting.takeTurn(agent, thread, turn);
          await assertSound(agent, thread, turns);
        }
      });
    }
  });
}

// Loading the SDKs is slow, so one process takes the first turn of every thread, another the second, and so on.
test("a new process for each turn", async (t) => {
  const cells = [...AGENTS.values()].map((agent) => {
    const turns = turnsInNewProcesses(agent);
    return { agent, turns, threads: startThreads(agent, turns, { resume: true }) };
  });
  for (const step of cells[0].turns.keys()) {
    const { takeTurn, stop } = startProcess();
    for (const { agent, turns, threads } of cells) {
      for (const [i, thread] of threads.entries()) threads[i] = await takeTurn(agent, thread, turns[step]);
    }
    stop();
  }
  for (const { agent, turns, threads } of cells) {
    await t.test(agent.name, async () => {
      for (const thread of threads) await assertSound(agent, thread, turns);
    });
  }
});
