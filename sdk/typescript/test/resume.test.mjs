import assert from "node:assert/strict";
import { test } from "node:test";

import { compose, framesIn } from "./reader.mjs";
import { connect, serve, Server } from "./server.mjs";

const RESUME = { resume: true };
const ANSWER = { role: "assistant", content: "Noted." };
const stateAt = (turn) => ({ turn, ...Object.fromEntries(Array.from({ length: 20 }, (_, i) => [`field${i}`, i])) });

test("with resume, a restart, eviction, a lost replica, a retry and a fork each go on with a delta", async (t) => {
  const replicas = await Promise.all([Server.start(), Server.start()]);
  t.after(() => Promise.all(replicas.map((replica) => replica.kill())));
  const newClient = () => connect(t, replicas.map(({ address }) => address).join(","), { poolSize: 1 });
  const [first, second] = [newClient(), newClient()];
  let client = first;
  const pasts = [(await client.conversation("a", RESUME).append(stateAt(0), [])).messages];
  let history = pasts[0];
  const events = {
    restart: () => (client = second),
    "another worker": () => (client = first),
    eviction: () => client.conversation("b"),
    "both replicas restarted": () => Promise.all(replicas.map((replica) => replica.restart())),
    "lost replica": async () => replicas[(await replicas[0].openStreams()) ? 0 : 1].kill(),
    retry: () => (history = pasts.at(-2)),
    fork: () => (history = pasts[1]),
  };
  for (const [name, event] of Object.entries(events)) {
    await event();
    const conversation = client.conversation("a", RESUME);
    const state = stateAt(pasts.length);
    const { frame, messages } = await conversation.append(state, [...history, ANSWER]);
    assert.deepEqual([frame.isDelta, frame.miss], [true, ""], name);
    assert.deepEqual(compose(messages), state, name);
    conversation.check(messages);
    pasts.push((history = messages));
  }
});

test("a transcript that is too large, or cannot be encoded, gives a keyframe and no error", async (t) => {
  const lead = "KERNEL (complete; replaces all earlier kernel state)\n";
  const text = (note) => `${lead}note="${note}"\nturn=1\n`;
  const cases = [
    { note: "a ".repeat(2500), flags: [], isDelta: true },
    { note: "a ".repeat(2500), flags: ["--max-request-bytes", "8KiB"], isDelta: false },
    { note: "a ".repeat(1_100_000), flags: [], isDelta: false },
    { note: `${"a ".repeat(99)}\ufffd`, held: `${"a ".repeat(99)}\ud83d`, flags: [], isDelta: false },
  ];
  for (const { note, held = note, flags, isDelta } of cases) {
    const { client } = await serve(t, {}, ...flags);
    assert.equal((await client.conversation(RESUME).frame({ note, turn: 2 }, [text(held)])).isDelta, isDelta);
  }
});

test("a state that is too large by itself is still refused", async (t) => {
  const { client } = await serve(t, {}, "--max-request-bytes", "8KiB");
  const { messages } = await client.conversation().append(stateAt(0), []);
  const call = client.conversation(RESUME).frame({ note: "a ".repeat(5000) }, messages);
  await assert.rejects(call, { code: "RESOURCE_EXHAUSTED" });
});

for (const policy of ["checkpointed", "stateless-redraw"]) {
  test(`${policy}: append leaves only the newest transient frame, in a copied or retried list too`, async (t) => {
    const { client } = await serve(t);
    const conversation = client.conversation({ policy });
    const kept = [];
    let history = [];
    for (let turn = 0; turn < 40; turn++) {
      const { frame, messages } = await conversation.append(stateAt(turn), history);
      assert.equal(frame.isDelta, turn > 0 && policy === "checkpointed");
      assert.deepEqual(framesIn(messages), [...kept, frame.text]);
      conversation.check(messages);
      assert.throws(() => conversation.check(messages.slice(0, -1)), { name: "NotHeldError" });
      if (!frame.transient) kept.push(frame.text);
      const retry = frame.transient && turn % 5 === 4;
      if (!retry) history = structuredClone([...messages, ANSWER]);
    }
    assert.ok(kept.length < 20);
  });
}

test("stateless-redraw removes another process's frames, but no message that has more in it", async (t) => {
  const { client } = await serve(t);
  const { text } = await client.keyframe(stateAt(0), { panes: [{ title: "news", body: "Fed holds." }] });
  const part = { type: "text", text };
  const stay = [`${text}\nSell.`, { role: "user", content: [part, { type: "image" }] }, { ...ANSWER, content: text }];
  const given = [text, { role: "user", content: [part] }, ...stay];
  const { messages } = await client.conversation({ policy: "stateless-redraw" }).append(stateAt(1), given);
  assert.deepEqual(messages.slice(0, -1), stay);
});

test("appending again after a failed call adds a frame only if it says something new", async (t) => {
  const { client } = await serve(t);
  const news = (body) => ({ panes: [{ title: "news", body }] });
  for (const options of [{}, RESUME, { policy: "checkpointed" }]) {
    let conversation = client.conversation(options);
    const { messages } = await conversation.append(stateAt(0), [], news("Fed holds."));
    if (options.resume) conversation = client.conversation(options);
    for (const wake of [{}, news("Fed holds.")]) {
      assert.deepEqual((await conversation.append(stateAt(0), messages, wake)).messages, messages);
      conversation.check(messages);
    }
    const next = await conversation.append(stateAt(0), messages, news("Fed cuts."));
    assert.deepEqual([next.frame.isDelta, next.messages.length], [true, 2]);
  }
});

test("the cache prices reach the planner", async (t) => {
  const { client } = await serve(t);
  async function keptFrames(prices) {
    const conversation = client.conversation({ policy: "checkpointed", ...prices });
    let messages = [];
    for (let turn = 0; turn < 20; turn++) {
      const state = { ...stateAt(0), [`field${turn}`]: 99, turn: Math.min(turn, 1) };
      messages = [...(await conversation.append(state, messages)).messages, ANSWER];
    }
    return framesIn(messages).length;
  }
  const usual = await keptFrames({});
  assert.ok((await keptFrames({ cacheReadPrice: 0.9 })) < usual);
  assert.ok((await keptFrames({ cacheWritePrice: 10 })) < usual);
});
