// Times what `prepare` and the adapter add to one turn of a lasting conversation, the round trip to the server included.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";

import { Client } from "kernelframe";
import { prepareFrames } from "kernelframe/ai";

import { inRepository, Server } from "../test/server.mjs";

const MODEL = "claude-opus-5-5";
const TURNS = 1000;
/** How many turns are taken before the history is cut back to its length. */
const RUN = 5;
const TALK = "The position stays within its limits. ".repeat(5);

const states = readFileSync(inRepository("examples/traces/day.jsonl"), "utf8")
  .trim()
  .split("\n")
  .map((line) => JSON.parse(line));
const say = (role, more) => ({ role, content: [{ type: "text", text: TALK, ...more }] });
const model = { provider: "anthropic.messages", modelId: MODEL, doGenerate: () => ({ content: say().content }) };

/** Each takes one turn, and returns its frame and its reply. */
const CALLERS = {
  async prepare(conversation, state, messages) {
    const { frame } = await conversation.prepare(state, { model: MODEL, messages }, { provider: "anthropic" });
    return { frame, reply: say("assistant") };
  },
  async prepareFrames(conversation, state, messages) {
    let frame;
    const step = await prepareFrames(conversation, () => state, { onFrame: (given) => (frame = given) })({
      model,
      messages,
    });
    const [{ providerMetadata }] = (await step.model.doGenerate({ prompt: step.messages })).content;
    return { frame, reply: say("assistant", { providerOptions: providerMetadata }) };
  },
};

async function medianMs(caller, conversation, length) {
  const messages = [];
  let turns = 0;
  async function takeTurn() {
    messages.push(say("user"));
    const start = performance.now();
    const { frame, reply } = await caller(conversation, states[turns++ % states.length], messages);
    const elapsed = performance.now() - start;
    assert.ok(turns === 1 || !frame.miss, "the history must hold its frames");
    messages.push(reply);
    return elapsed;
  }
  while (messages.length < length - RUN) await takeTurn();
  const cutTo = messages.length;
  const times = [];
  while (times.length < TURNS) {
    messages.length = cutTo;
    for (let i = 0; i < RUN; i++) times.push(await takeTurn());
  }
  return times.sort((a, b) => a - b)[TURNS >> 1].toFixed(2);
}

const server = await Server.start();
const client = new Client(server.address);
try {
  console.log("| Call | 20 messages, ms | 2,000 messages, ms |\n|---|--:|--:|");
  for (const [name, caller] of Object.entries(CALLERS).slice(1)) {
    const measure = (length) => medianMs(caller, client.conversation({ resume: true }), length);
    // The first run only warms up.
    await measure(20);
    console.log(`| ${name} |  | ${await measure(2000)} |`);
  }
} finally {
  client.close();
  await server.kill();
}
