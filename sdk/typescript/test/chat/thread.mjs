// A "thread" is one chat of one agent. It is plain JSON, so any process can take its next turn.
import assert from "node:assert/strict";

import { postScript, readLog } from "../provider.mjs";
import { stateAt } from "../server.mjs";

/** Long enough for the model to cache. */
const briefing = ({ provider }) =>
  "Trade within the limits, and explain each order. ".repeat(provider === "gemini" ? 420 : 100);

/**
 * `url` is the mock's. `ticks` has the state's number at each request so far, and `frames` each frame's kind:
 * a delta, a keyframe after a miss, or one that was planned.
 */
export function newThread(url, settings) {
  return { url, ...settings, history: [], ticks: [], frames: [] };
}

/**
 * Returns the thread after one turn, which is a user's action and the model's replies to it. The state moves
 * before each request, unless the turn is `still`: then only before its first.
 */
export async function takeTurn(client, agent, given, turn) {
  const thread = JSON.parse(JSON.stringify(given));
  const { url, policy, resume, ticks, frames } = thread;
  if (turn.summary) thread.history = [];
  const say = turn.say && (ticks.length === 0 || turn.summary ? `${briefing(agent)}${turn.say}` : turn.say);
  const first = ticks.length;
  const desk = {
    get state() {
      const stays = turn.still && (ticks.length > first || turn.decide);
      ticks.push((ticks.at(-1) ?? 0) + (stays ? 0 : 1));
      return stateAt(ticks.at(-1));
    },
    buy: () => "Filled.",
    show: ({ isDelta, miss }) => (frames[ticks.length - 1] = isDelta ? "delta" : miss ? "miss" : "planned"),
  };
  await postScript(url, turn.replies, agent.mock);
  const conversation = client.conversation(url, { policy, resume });
  const options = { ...agent.options, ...turn.options };
  await agent.takeTurn({ url, conversation, desk, thread, turn: { ...turn, say }, options });
  return thread;
}

const digests = new Map();

/** Returns the mock's log, once each request is shown to be accepted, to lose no reasoning and to hold its state. */
export async function readSoundLog(client, { url, ticks, policy, ui }) {
  const log = await readLog(url);
  assert.equal(log.length, ticks.length);
  for (const [i, { refusal, dropped_reasoning, digest }] of log.entries()) {
    const where = `request ${i} with ${JSON.stringify({ policy, ui })}`;
    assert.equal(refusal, null, `${where} was refused: ${refusal?.message}`);
    assert.equal(dropped_reasoning, 0, `${where} lost reasoning`);
    if (!digests.has(ticks[i])) digests.set(ticks[i], (await client.keyframe(stateAt(ticks[i]))).digest);
    assert.equal(digest, digests.get(ticks[i]), `the frames of ${where} do not compose to its state`);
  }
  return log;
}
