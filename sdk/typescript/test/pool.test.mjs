import assert from "node:assert/strict";
import { test } from "node:test";

import { newClient } from "./common.mjs";
import { serve, stateAt, until } from "./server.mjs";

test("the pool drops the least recently used, and closes its stream", async (t) => {
  const { server, client } = await serve(t, { poolSize: 2 });
  const use = (id) => client.conversation(id).frame(stateAt(0), []);
  const seqs = [];
  for (const id of ["a", "b", "a", "c", "a", "b"]) seqs.push((await use(id)).seq);
  assert.deepEqual(seqs, [1, 1, 2, 1, 3, 1]);
  await server.untilOpenStreams(2);
});

test("no call in flight is evicted, and the bound returns once they end", async (t) => {
  const { server, client } = await serve(t, { poolSize: 2 });
  const ids = Array.from({ length: 50 }, (_, i) => `thread-${i}`);
  const calls = ids.map((id, turn) => client.conversation(id).frame(stateAt(turn), []));
  const again = client.conversation(ids[0]).frame(stateAt(0), []);
  for (const [turn, { text }] of (await Promise.all(calls)).entries()) assert.match(text, new RegExp(`turn=${turn}\n`));
  assert.equal((await again).seq, 2);
  await server.untilOpenStreams(2);
});

test("conversations that are kept after their eviction stay within the bound", async (t) => {
  const { server, client } = await serve(t, { poolSize: 1 });
  const kept = ["a", "b", "c"].map((id) => client.conversation(id));
  for (const conversation of kept) await conversation.frame(stateAt(0), []);
  await server.untilOpenStreams(1);
});

test("an idle stream is closed, and the next call reopens it with a keyframe", async (t) => {
  const { server, client } = await serve(t, { idleMs: 20 });
  let messages = [];
  for (const turn of [1, 2]) {
    const appended = await client.conversation("a").append(stateAt(turn), messages);
    assert.equal(appended.frame.reason, "open");
    messages = appended.messages;
    await server.untilOpenStreams(0);
  }
});

test("other options start the id's conversation afresh", async (t) => {
  const client = newClient(t);
  const first = client.conversation("a", { refreshAfter: 5 });
  assert.equal(client.conversation("a", { refreshAfter: 5 }), first);
  assert.equal(client.conversation("a"), first);
  assert.match((await client.conversation("a", { sections: ["risk"] }).frame({}, [])).text, /risk=UNKNOWN/);
});

test("a conversation that is dropped without close gives its stream back", async (t) => {
  const { server, client } = await serve(t);
  await client.conversation().frame(stateAt(0), []);
  await until(async () => {
    globalThis.gc();
    return (await server.openStreams()) === 0;
  });
});
