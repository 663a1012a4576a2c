// Times `prepare` and the adapter beside a step of the SDK alone, whose `fetch` answers at once.
import Anthropic from "@anthropic-ai/sdk";
import { createAnthropic } from "@ai-sdk/anthropic";
import { generateText } from "ai";
import { Client } from "kernelframe";
import { prepareFrames } from "kernelframe/ai";

import { Server, stateAt } from "../test/server.mjs";

const STEPS = 40;
const MODEL = "claude-opus-5-5";
const reply = {
  type: "message",
  role: "assistant",
  content: [{ type: "text", text: "Noted." }],
  stop_reason: "end_turn",
  usage: { input_tokens: 0, output_tokens: 1 },
};
const settings = {
  baseURL: "http://127.0.0.1",
  apiKey: "dummy",
  authToken: undefined,
  fetch: async () => Response.json(reply),
};
const anthropic = new Anthropic({ ...settings, authToken: null });
const model = createAnthropic(settings)(MODEL);

/** Each runs one step, with frames if it is given a conversation, and returns the messages to add. */
const STEP = {
  async prepare(messages, state, conversation) {
    const request = { model: MODEL, max_tokens: 64, messages };
    const turn = await conversation?.prepare(state, request, { provider: "anthropic" });
    return [{ role: "assistant", content: (await anthropic.messages.create(turn?.request ?? request)).content }];
  },
  async prepareFrames(messages, state, conversation) {
    const prepareStep = conversation && prepareFrames(conversation, () => state);
    return (await generateText({ model, messages, prepareStep })).response.messages;
  },
};

async function measure(step, length, conversation) {
  const history = [];
  const ask = () => history.push({ role: "user", content: "The position stays within its limits. ".repeat(5) });
  let turn = 0;
  for (ask(); history.length < length; ask()) history.push(...(await step(history, stateAt(turn++), conversation)));
  const times = [[], []];
  for (let i = 0; i < STEPS; i++) {
    for (const arm of i % 2 ? [0, 1] : [1, 0]) {
      const start = performance.now();
      await step(history.slice(), stateAt(turn++), arm ? conversation : undefined);
      times[arm].push(performance.now() - start);
    }
  }
  return times.map((list) => list.toSorted((a, b) => a - b)[STEPS >> 1]);
}

const server = await Server.start();
const client = new Client(server.address, { onWarning() {} });
try {
  console.log("| Call | Messages | SDK alone, ms | Added, ms | Added over alone |\n|---|---|---|---|---|");
  for (const [name, step] of Object.entries(STEP)) {
    for (const length of [20, 2000]) {
      const [alone, framed] = await measure(step, length, client.conversation({ resume: true }));
      const figures = [alone, framed - alone, framed / alone - 1].map((figure) => figure.toFixed(2));
      console.log(`| ${[name, length, ...figures].join(" | ")} |`);
    }
  }
} finally {
  client.close();
  await server.kill();
}
