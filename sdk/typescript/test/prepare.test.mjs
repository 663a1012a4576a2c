// What the grid and the vectors do not cover of `prepare`.
import assert from "node:assert/strict";
import { test } from "node:test";

import { InputError } from "kernelframe";
import OpenAI from "openai";

import { postScript, readLog, startProvider } from "./provider.mjs";
import { serve, stateAt } from "./server.mjs";

const plainUser = (content) => ({ role: "user", content });

test("a usage that shows a truncated prompt turns the conversation to keyframes, with one warning", async (t) => {
  const { client } = await serve(t, { onWarning: (message) => warnings.push(message) });
  const warnings = [];
  const conversation = client.conversation();
  const request = { model: "llama3.2:3b", messages: [plainUser("Start.")] };
  const kinds = [];
  for (const [turn, prompt_tokens] of [900, 5, 5, 900].entries()) {
    const { frame, observe } = await conversation.prepare(stateAt(turn), request, { provider: "openai-chat" });
    observe({ prompt_tokens });
    request.messages.push({ role: "assistant", content: "Noted." });
    kinds.push(frame.isDelta);
  }
  assert.deepEqual(kinds, [false, true, false, false]);
  assert.match(warnings.join("\n"), /^.*dropping history.*$/);
});

for (const options of [{}, { resume: true }, { policy: "checkpointed" }]) {
  test(`Ollama never loses the keyframe, with ${JSON.stringify(options)}`, async (t) => {
    const mock = await startProvider();
    t.after(mock.stop);
    const conversation = (await serve(t, { onWarning() {} })).client.conversation(options);
    const openai = new OpenAI({ baseURL: mock.newUrl(), apiKey: "dummy" });
    const replies = Array.from({ length: 40 }, (_, wake) => ({ text_tokens: 50 + ((wake * 137) % 300) }));
    await postScript(openai.baseURL, replies, { context_tokens: 4096 });
    const request = { model: "llama3.2:3b", messages: [plainUser("Trade.")] };
    const frames = [];
    for (const wake of replies.keys()) {
      const turn = await conversation.prepare(stateAt(wake), request, { provider: "openai-chat" });
      const { choices, usage } = await openai.chat.completions.create(turn.request);
      turn.observe(usage);
      frames.push(turn.frame);
      request.messages.push(choices[0].message, plainUser("Go on."));
    }
    const log = await readLog(openai.baseURL);
    assert.deepEqual(
      log.map((entry) => entry.digest),
      frames.map((frame) => frame.digest),
    );
    assert.ok(log.at(-1).truncated && frames.filter((frame) => frame.isDelta).length >= 20);
  });
}

test("a provider that reports no cache gets one warning, and one that does gets none", async (t) => {
  const mock = await startProvider();
  t.after(mock.stop);
  for (const [model, expected] of Object.entries({ "llama3.2:3b": 1, "gpt-5.6": 0 })) {
    const warnings = [];
    const conversation = (await serve(t, { onWarning: (message) => warnings.push(message) })).client.conversation();
    const openai = new OpenAI({ baseURL: mock.newUrl(), apiKey: "dummy" });
    await postScript(openai.baseURL, [], { context_tokens: 100_000 });
    const request = { model, messages: [plainUser("Trade within the limits. ".repeat(1000))] };
    for (let wake = 0; wake < 6; wake++) {
      const turn = await conversation.prepare(stateAt(wake), request, { provider: "openai-chat" });
      const { choices, usage } = await openai.chat.completions.create(turn.request);
      turn.observe(usage);
      request.messages.push(choices[0].message);
    }
    assert.equal(warnings.filter((message) => /read nothing/.test(message)).length, expected);
  }
});

test("bad arguments, and a history that changes during the wait, are named", async (t) => {
  const conversation = (await serve(t)).client.conversation();
  const refused = (place, request, options) =>
    assert.rejects(
      conversation.prepare({}, request, options),
      (error) => error instanceof InputError && error.place === place,
    );
  await refused("request", null, { provider: "anthropic" });
  await refused("options", { messages: [] });
  await refused("provider", { messages: [] }, { provider: "openai" });
  await refused("request.input", { input: "Hello." }, { provider: "openai-responses" });
  const messages = [];
  const refusal = refused("request.messages", { messages }, { provider: "anthropic" });
  messages.push(plainUser("Late."));
  await refusal;
  assert.deepEqual(messages, [plainUser("Late.")]);
});
