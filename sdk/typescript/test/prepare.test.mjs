// What `prepare` does with the caller's own objects, and what it sends to the server.
import assert from "node:assert/strict";
import { test } from "node:test";
import { setImmediate } from "node:timers/promises";
import { inspect } from "node:util";

import { Stream } from "../dist/stream.js";
import { newAgent } from "./chat/agents.mjs";
import { newThread, readSoundLog, takeTurn } from "./chat/thread.mjs";
import { mock, newClient } from "./common.mjs";
import { serve, stateAt, until } from "./server.mjs";

const ANTHROPIC = { provider: "anthropic" };
const user = (content) => ({ role: "user", content });
const reply = () => ({ role: "assistant", content: "Noted." });
const claude = (messages) => ({ model: "claude-opus-5-5", messages });

/** Returns a list that gets every request to the server. */
function spyOnRequests(t) {
  const requests = [];
  const { exchange } = Stream.prototype;
  t.mock.method(Stream.prototype, "exchange", function (request, deadline) {
    requests.push(request);
    return exchange.call(this, request, deadline);
  });
  return requests;
}

const TARGETS = [
  { provider: "anthropic", model: "claude-sonnet-4-6" },
  { provider: "anthropic", model: "claude-opus-5-5", options: { allowSystem: true } },
  { provider: "openai-chat", model: "gpt-4.1" },
  { provider: "openai-responses", model: "gpt-5.6" },
  { provider: "gemini", model: "gemini-3.1-pro-preview" },
  { provider: "bedrock", model: "us.anthropic.claude-sonnet-4-6" },
];

for (const target of TARGETS) {
  test(`${target.provider}, ${target.model}: the SDK sends the request, and its responses add up to the bill`, async (t) => {
    const client = newClient(t);
    let thread = newThread(mock.newUrl(), { policy: target.options && "checkpointed" });
    for (const say of ["Start.", "Go on."]) {
      const replies = [{ tool_calls: [{}, {}] }, { text: "Done." }];
      thread = await takeTurn(client, newAgent("prepare", target), thread, { say, replies });
    }
    const log = await readSoundLog(client, thread);
    assert.equal(thread.frames.lastIndexOf("miss"), 0);
    assert.ok(log.at(-1).bill.read > 0);
    assert.doesNotMatch(JSON.stringify(thread.history), /cache_control|cachePoint|breakpoint/);
    const { turns, billed } = await client.savings();
    assert.deepEqual([turns, Math.round(billed)], [4, Math.round(log.reduce((sum, { bill }) => sum + bill.cost, 0))]);
  });
}

test("the caller's objects are not changed, and those that no edit goes into are sent as they are", async (t) => {
  const image = Object.freeze({ image: Object.freeze({ format: "png", source: { bytes: Buffer.from("picture") } }) });
  const first = Object.freeze(user(Object.freeze([image, Object.freeze({ text: "Look." })])));
  const request = Object.freeze({ modelId: "claude-sonnet-4-6", system: Object.freeze([]), messages: [first] });
  const conversation = newClient(t).conversation();
  const turn = await conversation.prepare(stateAt(0), request, { provider: "bedrock" });
  for (const { messages } of [request, turn.request]) assert.ok(messages[0].content.includes(image));
  assert.match(JSON.stringify(request.messages), /KERNEL/);
  assert.doesNotMatch(JSON.stringify(request.messages), /cachePoint/);
});

test("only new and changed messages travel, and an edit in place is noticed", async (t) => {
  const requests = spyOnRequests(t);
  const conversation = newClient(t).conversation({ policy: "conversation-cached" });
  const request = claude([user([{ type: "text", text: "Start." }])]);
  async function next() {
    request.messages.push(reply(), user("Go on."));
    const { frame } = await conversation.prepare(stateAt(requests.length), request, ANTHROPIC);
    return [requests.at(-1).unchanged, requests.at(-1).messages.length, frame.isDelta];
  }
  assert.deepEqual(await next(), [0, 3, false]);
  assert.deepEqual(await next(), [2, 4, true]);
  request.messages = structuredClone(request.messages);
  assert.deepEqual(await next(), [5, 4, true]);
  request.messages[0].content[0].text = "Begin.";
  assert.deepEqual(await next(), [0, 12, true]);
  request.messages[1].name = "desk";
  assert.deepEqual(await next(), [1, 14, true]);
  request.messages[2].content = "The keyframe is gone.";
  assert.deepEqual(await next(), [2, 16, false]);
});

test("a history of over 20 MB works, and its images and credentials stay here", async (t) => {
  const requests = spyOnRequests(t);
  const conversation = newClient(t).conversation();
  const data = Buffer.alloc(1_500_000, "picture").toString("base64");
  const image = { type: "image", source: { type: "base64", media_type: "image/png", data } };
  const text = { type: "text", text: "Words take room. ".repeat(30_000) };
  const request = {
    ...claude(Array.from({ length: 21 }, (_, i) => (i % 2 ? reply() : user([image, text])))),
    mcp_servers: [{ name: "desk", authorization_token: "hunter2" }],
  };
  await conversation.prepare(stateAt(0), request, ANTHROPIC);
  request.messages.push(reply(), user("Go on."));
  const turn = await conversation.prepare(stateAt(1), request, ANTHROPIC);
  assert.deepEqual(
    [turn.frame.isDelta, turn.request.messages[0].content[0], requests.at(-1).unchanged],
    [true, image, 20],
  );
  const travelled = requests.flatMap(({ messages, requestJson }) => [...messages, requestJson]).join();
  assert.ok(travelled.length < 7_000_000 && !travelled.includes("hunter2"));
});

test("savings count each turn once, over all conversations and a lost server", async (t) => {
  const { server, client } = await serve(t);
  assert.match(`${await client.savings()}`, /^No turn has been observed yet/);
  const turns = [];
  for (let i = 0; i < 300; i++) {
    turns.push(await client.conversation(`${i % 3}`).prepare(stateAt(i), claude([user("Go.")]), ANTHROPIC));
  }
  for (const { observe } of [...turns, ...turns]) observe({ input_tokens: 1000, output_tokens: 5 });
  await server.restart();
  const savings = await client.savings();
  assert.deepEqual([savings.turns, savings.billed], [300, 300_000]);
  assert.match(
    inspect(savings),
    /^Over 300 turns the input cost \d+% more than with the state as JSON \(300,000 against/,
  );
});

test("close takes the last observations to the server, and nothing of a response but its usage and names", async (t) => {
  const requests = spyOnRequests(t);
  const client = newClient(t);
  const turn = await client.conversation().prepare(stateAt(0), claude([user("Go.")]), ANTHROPIC);
  const read = { id: "msg_1", model: "claude-opus-5-5", usage: { input_tokens: 9 } };
  turn.observe({ ...read, content: [{ type: "text", text: "Noted." }] });
  client.close();
  await until(() => requests.length === 2);
  assert.deepEqual(JSON.parse(requests[1].observations[0].responseJson), read);
});

test("messages that are edited during the wait never get a delta without its base", async (t) => {
  const { server, client } = await serve(t);
  const conversation = client.conversation();
  const { messages } = await conversation.append(stateAt(1), []);
  let answer;
  await server.frozen(async () => {
    answer = conversation.frame(stateAt(2), messages);
    await setImmediate();
    messages[0].content = "Summary.";
  });
  assert.equal((await answer).isDelta, false);
});

test("with no safe place the call fails, or with allowStale only check does", async (t) => {
  const conversation = newClient(t).conversation();
  const pending = { role: "assistant", content: [{ type: "server_tool_use", id: "s", name: "web_search", input: {} }] };
  const request = claude([user("Look it up."), pending]);
  await assert.rejects(conversation.prepare({}, request, ANTHROPIC), {
    name: "NoSafePlaceError",
    reason: "server_tool",
  });
  const turn = await conversation.prepare({}, request, { ...ANTHROPIC, allowStale: true });
  assert.deepEqual([turn.stale, request.messages.length], [true, 2]);
  assert.throws(() => conversation.check(turn.request.messages), { name: "NotHeldError" });
});

test("bad arguments, and a history that changes during the wait, are named", async (t) => {
  const conversation = newClient(t).conversation();
  const refused = (place, request, options) =>
    assert.rejects(conversation.prepare({}, request, options), { name: "InputError", place });
  const cyclic = user([]);
  cyclic.content.push(cyclic);
  const calling = { role: "assistant", content: [{ type: "tool_use", id: "c", name: "buy", input: {} }] };
  await refused("request", null, ANTHROPIC);
  await refused("options", { messages: [] });
  await refused("request", { messages: [] }, { provider: "openai" });
  await refused("request.input", { input: "Hello." }, { provider: "openai-responses" });
  for (const bad of [undefined, cyclic, calling]) await refused("messages[1]", claude([user("Go."), bad]), ANTHROPIC);
  const messages = [];
  const refusal = refused("request.messages", { messages }, ANTHROPIC);
  messages.push(user("Late."));
  await refusal;
  assert.deepEqual(messages, [user("Late.")]);
});
