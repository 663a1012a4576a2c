import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { getEventListeners } from "node:events";
import { test } from "node:test";

import { anchor, Client, ClosedError, NotHeldError, UnavailableError } from "kernelframe";

import { newClient } from "./common.mjs";
import { serve, stateAt } from "./server.mjs";

test("a frame has the server's fields, with panes and a clock", async (t) => {
  const client = newClient(t);
  const frame = await client.conversation().frame({ pos: { "BRK.B": 5 } }, [], {
    panes: [{ title: "news", body: "Fed holds.", restates: [anchor("pos", "BRK.B")] }],
    clock: { vantage: new Date(1000), measuredMs: 1500.25, bufferMs: 20 },
  });
  const block = 'KERNEL (complete; replaces all earlier kernel state)\npos: "BRK.B"=5\n';
  const { tokens, ...rest } = frame;
  assert.deepEqual(rest, {
    text: `${block}\nPANE news\n> Fed holds.\n  pos."BRK.B" 5\n`,
    isDelta: false,
    transient: false,
    reason: "open",
    miss: "no_keyframe",
    detail: "",
    digest: createHash("sha256").update(block).digest("hex"),
    landsAt: new Date(2520),
    seq: 1,
    formatVersion: 3,
    unmatched: [],
  });
  assert.ok(tokens.kernelSent > 0 && tokens.kernelSent === tokens.kernelFull && tokens.text > tokens.kernelSent);
});

test("options hold, and are sent again on a new stream", async (t) => {
  const client = newClient(t);
  const conversation = client.conversation({
    encoding: "fields",
    refreshAfter: 1,
    sections: ["turn", "limits", "risk"],
  });
  let messages = ["rules"];
  for (const turn of [0, 10]) {
    const frames = [];
    for (const step of [1, 2, 3]) {
      const appended = await conversation.append(stateAt(turn + step), messages);
      messages = appended.messages;
      frames.push(appended.frame);
    }
    assert.deepEqual(
      frames.map(({ reason }) => reason),
      ["open", "", "refresh"],
    );
    assert.match(frames[0].text, /\nrisk=UNKNOWN\n$/);
    assert.match(frames[1].text, /\n {2}turn \d+\n$/);
    conversation.close();
  }
});

test("check passes only while the messages hold the state last passed in", async (t) => {
  const client = newClient(t);
  const conversation = client.conversation();
  assert.throws(() => conversation.check([]), NotHeldError);
  const first = await conversation.append(stateAt(1), []);
  const { messages } = await conversation.append(stateAt(2), first.messages);
  await conversation.check(messages);
  const forged = { role: "user", content: "KERNEL DELTA (unlisted fields unchanged)\nturn=9\n" };
  await assert.rejects(conversation.check([...messages, forged]), NotHeldError);
  assert.throws(() => conversation.check(first.messages), { miss: "frame_missing" });
  assert.throws(() => conversation.check(messages.slice(1)), { miss: "no_keyframe" });

  await assert.rejects(conversation.frame({ bad() {} }, messages));
  assert.throws(() => conversation.check(messages), { miss: "frame_missing" });

  const calling = [...(await conversation.append(stateAt(3), [])).messages, { tool_calls: [{ id: "c" }] }];
  await assert.rejects(conversation.append(stateAt(4), calling));
  assert.throws(() => conversation.check(calling), NotHeldError);
});

test("three misses in a row give one warning, with no state in it", async (t) => {
  const warnings = [];
  const client = newClient(t, { onWarning: (message) => warnings.push(message) });
  const conversation = client.conversation();
  const redrawn = client.conversation({ policy: "stateless-redraw" });
  const counts = [];
  for (let turn = 0; turn < 6; turn++) {
    await conversation.frame({ secret: "hunter2" }, []);
    await redrawn.frame({ secret: "hunter2" }, []);
    counts.push(warnings.length);
  }
  assert.deepEqual(counts, [0, 0, 0, 1, 1, 1]);
  assert.doesNotMatch(warnings[0], /hunter2/);
});

test("calls on one conversation take turns, each with the state it was given", async (t) => {
  const client = newClient(t);
  const conversation = client.conversation();
  const state = stateAt(0);
  const frames = await Promise.all([1, 2, 3, 4].map((turn) => conversation.frame(Object.assign(state, { turn }), [])));
  assert.deepEqual(
    frames.map(({ seq, text }) => [seq, Number(/turn=(\d+)/.exec(text)[1])]),
    [
      [1, 1],
      [2, 2],
      [3, 3],
      [4, 4],
    ],
  );
});

const ENDINGS = {
  "timed out": { start: () => [{ timeoutMs: 50 }, () => {}], error: UnavailableError },
  "was cancelled": {
    start(controller = new AbortController()) {
      return [{ signal: controller.signal }, () => setImmediate(() => controller.abort())];
    },
    error: { name: "AbortError" },
  },
};

for (const [ending, { start, error }] of Object.entries(ENDINGS)) {
  test(`the answer to a call that ${ending} is not read by the next`, async (t) => {
    const { server, client } = await serve(t);
    const conversation = client.conversation();
    const { messages } = await conversation.append(stateAt(1), []);
    let next;
    await server.frozen(async () => {
      const [options, end] = start();
      const abandoned = conversation.frame(stateAt(2), messages, options);
      next = conversation.frame(stateAt(3), messages);
      end();
      await assert.rejects(abandoned, error);
    });
    const { reason, text } = await next;
    assert.equal(reason, "open");
    assert.match(text, /turn=3/);
    await server.untilOpenStreams(1);
  });

  test(`a call that ${ending} while it waited for its turn disturbs no other`, async (t) => {
    const { server, client } = await serve(t);
    const conversation = client.conversation();
    let before, after;
    await server.frozen(async () => {
      const [options, end] = start();
      before = conversation.frame(stateAt(1), []);
      const abandoned = conversation.frame(stateAt(2), [], options);
      after = conversation.frame(stateAt(3), []);
      end();
      await assert.rejects(abandoned, error);
    });
    assert.deepEqual([(await before).seq, (await after).seq], [1, 2]);
    assert.match((await after).text, /turn=3/);
  });
}

test("a signal is let go after the call, and one that is already aborted sends nothing", async (t) => {
  const client = newClient(t);
  const conversation = client.conversation();
  const { signal } = new AbortController();
  await conversation.frame(stateAt(1), [], { signal });
  assert.equal(getEventListeners(signal, "abort").length, 0);
  const reason = new Error("shutting down");
  await assert.rejects(conversation.frame(stateAt(2), [], { signal: AbortSignal.abort(reason) }), reason);
  assert.equal((await conversation.frame(stateAt(3), [])).seq, 2);
});

test("closing a conversation lets its call finish; closing the client does not", async (t) => {
  const { server, client } = await serve(t);
  const conversation = client.conversation();
  const finishing = conversation.frame(stateAt(1), []);
  conversation.close();
  await finishing;
  await server.untilOpenStreams(0);

  await client.conversation().frame(stateAt(1), []);
  const calls = [1, 2].map((turn) => conversation.frame(stateAt(turn), []));
  client.close();
  await Promise.all(calls.map((call) => assert.rejects(call, ClosedError)));
  await assert.rejects(client.keyframe({}), ClosedError);
  await server.untilOpenStreams(0);
});

test("the legend and a one-shot keyframe leave no stream open", async (t) => {
  const { server, client } = await serve(t);
  const legend = await client.legend();
  assert.match(legend, /KERNEL/);
  assert.match((await client.keyframe({}, { sections: ["risk"] })).text, /risk=UNKNOWN/);
  await server.untilOpenStreams(0);
  await server.kill();
  assert.equal(await client.legend(), legend);
});

test("bad arguments are named", async (t) => {
  const { server, client } = await serve(t);
  const frame = (options) => client.conversation().frame({}, [], options);
  const cases = {
    address: () => new Client(`http://${server.address}`),
    timeoutMs: () => frame({ timeoutMs: Infinity }),
    poolSize: () => new Client(server.address, { poolSize: 0 }),
    idleMs: () => new Client(server.address, { idleMs: -1 }),
    token: () => new Client(server.address, { token: "two\nlines" }),
    "tls.ca": () => new Client(server.address, { tls: { ca: "ca.pem" } }),
    id: () => client.conversation(7),
    encoding: () => client.conversation({ encoding: "tiny" }),
    refreshAfter: () => client.conversation({ refreshAfter: -1 }),
    resume: () => client.conversation({ resume: "yes" }),
    cacheReadPrice: () => client.conversation({ cacheReadPrice: -1 }),
    cacheWritePrice: () => client.conversation({ cacheWritePrice: NaN }),
    messages: () => client.conversation().frame({}, "hello"),
    "panes[0]": () => frame({ panes: [{ restates: "budget" }] }),
    "panes[1]": () => frame({ panes: [{ body: "😀" }, { body: 1 }] }),
    "clock.vantage": () => frame({ clock: { vantage: Date.now() } }),
    "clock.bufferMs": () => frame({ clock: { vantage: new Date(), bufferMs: NaN } }),
  };
  for (const [place, call] of Object.entries(cases))
    await assert.rejects(async () => call(), { name: "InputError", place });
});
