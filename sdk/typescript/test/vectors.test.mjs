import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";

import { anchor, InputError, NoSafePlaceError, NotHeldError } from "kernelframe";

import { collectTranscript, findMiss, kernelBlock } from "../dist/holding.js";
import { LookalikeSearch } from "../dist/lookalike.js";
import { traitsOf } from "../dist/models.js";
import { readUsage } from "../dist/usage.js";
import { inRepository, serve } from "./server.mjs";

const vectors = JSON.parse(readFileSync(inRepository("sdk/vectors.json"), "utf8"));
const { texts } = vectors;

const withTexts = (messages, more = {}) =>
  JSON.parse(JSON.stringify(messages), (_, value) =>
    typeof value === "string" ? value.replace(/<(\w+)>/g, (whole, name) => more[name] ?? texts[name] ?? whole) : value,
  );

test("holding vectors", () => {
  assert.ok(vectors.holding.length > 100);
  for (const { name, issued, messages, miss } of [...vectors.holding, ...vectors.holding_shapes]) {
    const blocks = issued.map((key) => kernelBlock(texts[key]));
    assert.equal(findMiss(blocks, withTexts(messages)), miss, name);
  }
});

test("transcript vectors", () => {
  assert.ok(vectors.transcript.length > 20);
  for (const { name, messages, frames } of vectors.transcript) {
    const collected = collectTranscript(withTexts(messages)).blocks.map((block) => `${block}\n`);
    assert.deepEqual(collected, withTexts(frames), name);
  }
});

test("a search that is used again finds what was changed in place, at any depth", () => {
  const issued = [kernelBlock(texts.K)];
  const search = new LookalikeSearch();
  const output = { lines: ["The first line.", "The second line."] };
  const messages = [texts.K, { role: "tool", content: [{ type: "tool-result", output }] }];
  for (const text of withTexts(vectors.lookalike.caught)) {
    output.lines[1] = "x".repeat(text.length);
    assert.equal(findMiss(issued, messages, search), "");
    output.lines[1] = text;
    for (const time of [1, 2]) assert.equal(findMiss(issued, messages, search), "foreign_frame", `${time}: ${text}`);
  }
});

test("look-alike vectors", () => {
  const missAfter = (text) => findMiss([kernelBlock(texts.K)], withTexts(["<K>", text]));
  for (const text of vectors.lookalike.caught) assert.equal(missAfter(text), "foreign_frame", text);
  for (const text of vectors.lookalike.ignored) assert.equal(missAfter(text), "", text);
});

test("append vectors", async (t) => {
  const { client } = await serve(t);
  const conversation = client.conversation();
  for (const { name, messages, adds } of vectors.append) {
    const given = withTexts(messages);
    if (adds === "refused") {
      await assert.rejects(conversation.append({ a: 1 }, given), InputError, name);
      continue;
    }
    const { messages: sent, frame } = await conversation.append({ a: 1 }, given);
    const added = { string: frame.text, message: { role: "user", content: frame.text } }[adds];
    assert.deepEqual(sent, [...withTexts(messages), added], name);
    assert.deepEqual(given, withTexts(messages), name);
    conversation.check(sent);
  }
});

test("model and usage vectors", () => {
  for (const { provider, model, traits } of vectors.model_names)
    assert.deepEqual(traitsOf(provider, model), traits, model);
  for (const { provider, usage, prompt, cached } of vectors.usage)
    assert.deepEqual(readUsage(provider, usage), { prompt, cached });
});

/** Sets up a case of placing or prepare. */
async function begin(client, { policy, held, same, pane, provider, model, options = {} }) {
  const conversation = client.conversation({ policy });
  const known = { LEGEND: await client.legend() };
  if (held) known.FIRST = (await conversation.frame(vectors.states[0], [])).text;
  const { prefill, allow_system: allowSystem, allow_stale: allowStale } = options;
  const panes = pane ? [{ title: "News", body: "Fed holds." }] : [];
  const state = vectors.states[same ? 0 : 1];
  return { conversation, known, state, options: { provider, model, prefill, allowSystem, allowStale, panes } };
}

const refusal = (reason) => (error) =>
  reason === "open_call" ? error instanceof InputError : error instanceof NoSafePlaceError && error.reason === reason;

test("placing vectors", async (t) => {
  const { client } = await serve(t);
  for (const vector of vectors.placing) {
    await t.test(vector.name, async () => {
      const { conversation, known, state, options } = await begin(client, vector);
      const given = withTexts(vector.messages, known);
      const appending = conversation.append(state, given, options);
      if (vector.error) return assert.rejects(appending, refusal(vector.error));
      const { messages, frame, stale } = await appending;
      known.FRAME = frame.text;
      assert.deepEqual(messages, withTexts(vector.after, known));
      assert.deepEqual(given, withTexts(vector.messages, known));
      if (stale) assert.throws(() => conversation.check(messages), NotHeldError);
      else conversation.check(messages);
      if (!vector.then) return;
      const next = await conversation.append(vectors.states[0], [...messages, ...vector.then], options);
      assert.deepEqual(next.messages, withTexts(vector.finally, { ...known, NEXT: next.frame.text }));
    });
  }
});

test("prepare vectors", async (t) => {
  const { client } = await serve(t);
  for (const vector of vectors.prepare) {
    await t.test(vector.name, async () => {
      const { conversation, known, state, options } = await begin(client, vector);
      const request = withTexts(vector.request, known);
      const field = ["messages", "input", "contents"].find((name) => name in request);
      const history = request[field];
      if (vector.error) {
        await assert.rejects(conversation.prepare(state, request, options), refusal(vector.error));
        return assert.deepEqual(request, withTexts(vector.request, known));
      }
      const turn = await conversation.prepare(state, request, options);
      known.FRAME = turn.frame.text;
      assert.deepEqual(turn.request, withTexts(vector.sent, known));
      assert.equal(request[field], history);
      assert.deepEqual(request, withTexts({ ...vector.request, [field]: vector.history }, known));
      assert.deepEqual([turn.frame.transient, turn.stale], [vector.transient ?? false, vector.stale ?? false]);
      assert.deepEqual(turn.options, vector.beta ? { headers: { "anthropic-beta": texts.CLEAR_AT_BETA } } : {});
      if (!turn.stale) conversation.check(turn.request[field]);
    });
  }
});

test("anchor vectors", () => {
  for (const { names, anchor: expected } of vectors.anchors) assert.equal(anchor(...names), expected);
});

test("the scan reads nothing before the keyframe, and survives odd messages after it", () => {
  const issued = [kernelBlock(texts.K)];
  const unread = new Proxy({}, { get: () => assert.fail("read a message before the keyframe") });
  const image = { role: "user", content: [{ type: "image", image: new Uint8Array(1 << 24) }] };
  assert.equal(findMiss(issued, [unread, texts.K, undefined, image]), "");

  assert.equal(findMiss(issued, [texts.K, `kernel${" ".repeat(2e7)}delta`]), "foreign_frame");

  const cyclic = { role: "assistant" };
  cyclic.left = cyclic.right = cyclic;
  assert.equal(findMiss(issued, [texts.K, cyclic]), "foreign_frame");
});
