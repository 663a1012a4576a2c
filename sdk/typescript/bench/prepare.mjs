// Times what `prepare` and the adapter add to one step of a running chat, the round trip to the server included.
// The SDKs are real, but their requests are answered at once, with no network. An SDK's time is for the request
// that it is given, frames and all. `--only` takes a pattern for the rows to run.
import assert from "node:assert/strict";
import { parseArgs } from "node:util";

import { Client } from "kernelframe";
import { prepareFrames } from "kernelframe/ai";

import { AI_SDKS, aiModel } from "../test/grid/ai-sdks.mjs";
import { APIS } from "../test/grid/apis.mjs";
import { Server } from "../test/server.mjs";
import { cycle, median, readStates, stored, TALK } from "./traces.mjs";

const { values } = parseArgs({ options: { only: { type: "string", default: "" } } });
/** Each case runs for this long, or for its least number of steps. The first half warms it up. */
const CASE_MS = 1400;
const LEAST_STEPS = 30;
const URL = "http://127.0.0.1";

const MODELS = {
  anthropic: "claude-opus-5-5",
  "openai-chat": "gpt-5.6",
  "openai-responses": "gpt-5.6",
  gemini: "gemini-3-pro",
  bedrock: "us.anthropic.claude-opus-5-5-v1:0",
};

const RESPONSES = {
  anthropic: {
    type: "message",
    role: "assistant",
    content: [{ type: "text", text: TALK }],
    stop_reason: "end_turn",
    usage: { input_tokens: 0, output_tokens: 1 },
  },
  "openai-chat": { choices: [{ message: { role: "assistant", content: TALK } }] },
  "openai-responses": {
    output: [{ type: "message", role: "assistant", content: [{ type: "output_text", text: TALK }] }],
  },
  gemini: { candidates: [{ content: { role: "model", parts: [{ text: TALK }] } }] },
  bedrock: { output: { message: { role: "assistant", content: [{ text: TALK }] } } },
};

let response;
const headers = { "content-type": "application/json" };
globalThis.fetch = async () => new Response(response, { headers });
const requestHandler = {
  handle: async () => ({ response: { statusCode: 200, headers, body: Buffer.from(response) } }),
};

async function timed(work) {
  const start = performance.now();
  return [await work(), performance.now() - start];
}

/** `start` returns a history of that length. `step` adds a turn to one, and returns the SDK's time and what was added. */
async function withPrepare(provider, conversation, nextState) {
  response = JSON.stringify(RESPONSES[provider]);
  const api = APIS[provider];
  const sdk = api.connect(URL, provider === "bedrock" ? { requestHandler } : {});
  const requestFor = (history) => api.request(MODELS[provider], history);
  const { reply } = await api.send(sdk, { request: requestFor([api.user(TALK)]) });
  return {
    start: (length) => Array.from({ length }, (_, i) => stored(i % 2 ? reply[0] : api.user(TALK))),
    async step(history) {
      history.push(api.user(TALK));
      const [state, request] = [nextState(), requestFor(history)];
      const [turn, added] = await timed(() => conversation.prepare(state, request, { provider }));
      const [{ reply }, elapsed] = await timed(() => api.send(sdk, turn));
      history.push(...reply);
      return { sdk: elapsed, added, frame: turn.frame };
    },
  };
}

/** Every reply in its history has a frame to put back, so the prompt is half as long again. */
function withAdapter(version, conversation, nextState) {
  response = JSON.stringify(RESPONSES.anthropic);
  const { generateText } = AI_SDKS[version].ai;
  const { model } = aiModel(AI_SDKS[version], { provider: "anthropic", model: MODELS.anthropic }, URL);
  const instant = { ...model, provider: model.provider, doGenerate: () => RESPONSES.anthropic };
  let steps = 0;
  return {
    async start(length) {
      const messages = [];
      while (messages.push({ role: "user", content: TALK }) < length) {
        const step = await prepareFrames(conversation, nextState)({ model: instant, messages });
        const [{ providerMetadata }] = (await step.model.doGenerate({ prompt: [] })).content;
        messages.push({
          role: "assistant",
          content: [{ type: "text", text: TALK, providerOptions: providerMetadata }],
        });
      }
      return stored(messages.slice(0, -1));
    },
    async step(messages) {
      messages.push({ role: "user", content: TALK });
      let frame;
      let added = 0;
      const count = (sign, work) => async (argument) => {
        const [result, elapsed] = await timed(() => work(argument));
        added += sign * elapsed;
        return result;
      };
      // The adapter's time is that of its two hooks, less that of the provider's model inside the second.
      const counted = (sign, inner) =>
        Object.create(inner, { doGenerate: { writable: true, value: count(sign, (call) => inner.doGenerate(call)) } });
      async function prepareStep(step) {
        const addFrames = count(1, () =>
          prepareFrames(conversation, nextState, { onFrame: (given) => (frame = given) })(step),
        );
        const prepared = await addFrames();
        return { ...prepared, model: counted(1, prepared.model) };
      }
      const bare = () => timed(() => generateText({ model, messages }));
      // Whichever goes second finds the messages in the caches, so they swap.
      const first = steps++ % 2 ? await bare() : undefined;
      const [result, whole] = await timed(() => generateText({ model: counted(-1, model), messages, prepareStep }));
      const [, withoutFrames] = first ?? (await bare());
      messages.push(...stored(result.responseMessages ?? result.response.messages));
      return { sdk: whole - added, added, withoutFrames, frame };
    },
  };
}

/** The history grows by ten messages or a tenth on each side of `length`, and then starts again. */
async function measure({ start, step }, length) {
  const margin = Math.max(10, length / 10);
  const steps = [];
  let history;
  for (let spent = 0; spent < CASE_MS || steps.length < LEAST_STEPS;) {
    if (!history || history.length > length + margin) await step((history = await start(length - margin)));
    const [times, elapsed] = await timed(() => step(history));
    assert.ok(!times.frame.miss, "the history must hold every frame");
    steps.push(times);
    spent += elapsed;
  }
  const warm = steps.slice(steps.length >> 1);
  const [sdk, added, withoutFrames] = ["sdk", "added", "withoutFrames"].map((name) =>
    median(warm.map((times) => times[name])),
  );
  const verdict = added < 1 || added < sdk / 10 ? "yes" : "no";
  return [sdk.toFixed(2), added.toFixed(2), (added / sdk).toFixed(2), verdict, withoutFrames?.toFixed(2) ?? ""];
}

const CALLERS = [
  ...Object.keys(MODELS).map((provider) => [`prepare, ${provider}`, withPrepare.bind(null, provider)]),
  ...Object.keys(AI_SDKS).map((version) => [`prepareFrames, AI SDK ${version}`, withAdapter.bind(null, version)]),
];

const server = await Server.start();
const client = new Client(server.address);
try {
  console.log(
    "| Call | State | Messages | SDK, ms | Added, ms | Added over SDK | Under 1 ms or a tenth | SDK with no frames, ms |",
  );
  console.log("|---|---|--:|--:|--:|--:|---|--:|");
  await measure(await withPrepare("anthropic", client.conversation(), cycle(readStates("day"))), 20);
  for (const trace of ["day", "fund"]) {
    const nextState = cycle(readStates(trace));
    for (const [name, begin] of CALLERS) {
      for (const length of [20, 2000]) {
        const row = [name, trace, length].join(" | ");
        if (!new RegExp(values.only).test(row)) continue;
        const caller = await begin(client.conversation(), nextState);
        console.log(`| ${row} | ${(await measure(caller, length)).join(" | ")} |`);
      }
    }
  }
} finally {
  client.close();
  await server.kill();
}
