// What an id hides must not depend on what the pool has forgotten.
import assert from "node:assert/strict";
import { test } from "node:test";

import { prepareFrames } from "kernelframe/ai";

import { newClient } from "./common.mjs";
import { stateAt } from "./server.mjs";

const SECRET = "hunter2";
const STATE = { token: SECRET, price: 1.26 };
const shown = async (conversation) => (await conversation.frame(STATE, [])).text;

test("an id keeps its options after eviction, until it is given others", async (t) => {
  const client = newClient(t, { poolSize: 1 });
  const afterEviction = (...options) => {
    client.conversation("other");
    return shown(client.conversation("alice", ...options));
  };
  for (const hiding of [{ redact: ["token"] }, { omit: ["token"] }]) {
    client.conversation("alice", { ...hiding, round: { price: 1 } });
    for (const none of [[], [undefined], [{}], [{ redact: undefined }]]) {
      const text = await afterEviction(...none);
      assert.doesNotMatch(text, /hunter2/);
      assert.match(text, /price=1\.3\n/);
    }
  }
  client.conversation("alice", { redact: [] });
  assert.match(await afterEviction(), /hunter2/);
});

test("an adapter that still has an id's earlier conversation does not bring its options back", async (t) => {
  const client = newClient(t, { poolSize: 1 });
  for (const [earlier, later] of [
    [[], ["token"]],
    [["token"], []],
  ]) {
    const prepareStep = prepareFrames(client.conversation("alice", { redact: earlier }), () => STATE);
    client.conversation("alice", { redact: later });
    client.conversation("other");
    await prepareStep({ messages: [{ role: "user", content: "Go." }] });
    assert.equal((await shown(client.conversation("alice"))).includes(SECRET), later.length === 0);
  }
});

test("ids with equal options share them", async (t) => {
  const client = newClient(t, { poolSize: 1 });
  for (const id of ["a", "b", "c"]) client.conversation(id, { redact: ["token"] });
  client.conversation("b", { redact: ["price"] });
  assert.equal(client.conversation("a").options, client.conversation("c").options);
});

const NAMES = ["password", "Password", "PASSWORD", "passWord"];
const HOLDERS = [
  (name, secret) => ({ [name]: secret }),
  (name, secret) => ({ [name]: { value: secret } }),
  (name, secret) => new Map([[name, new Set([secret])]]),
  (name, secret) => [[name, secret]],
  (name, secret) => ["psql", `--${name}`, secret],
  (name, secret) => [{ name, value: secret }],
];
const WRAPPERS = [
  (inner) => ({ db: inner }),
  (inner) => [inner],
  (inner) => [{ id: "a", inner }, { id: "b" }],
  (inner) => ({ note: JSON.stringify(inner) }),
];
const OPTIONS = [{}, { resume: true }, { policy: "checkpointed" }, { encoding: "fields" }, { omit: ["limits.mode"] }];

test("no frame shows a secret, under random shapes, options and evictions", async (t) => {
  let random = 1;
  const pick = (list) => list[(random = (random * 48271) % 2147483647) % list.length];
  const client = newClient(t, { poolSize: 2 });
  const threads = ["a", "b", "c", "d", "e"].map((id) => ({ id, messages: [], earlier: client.conversation(id) }));
  const kinds = new Set();
  for (let turn = 0; turn < 250; turn++) {
    const thread = pick(threads);
    const gives = !thread.hides || pick([true, false, false, false]);
    if (gives) client.conversation(thread.id, { ...pick(OPTIONS), redact: ["**.password"] });
    thread.hides = true;
    if (pick([true, false, false])) await pick(threads).earlier.frame(stateAt(0), []);

    let vault = pick(HOLDERS)(pick(NAMES), `${SECRET}-${turn}`);
    while (pick([true, true, false])) vault = pick(WRAPPERS)(vault);
    const { frame, messages } = await client
      .conversation(thread.id)
      .append({ ...stateAt(turn), vault }, [...thread.messages, "Go on."]);
    assert.doesNotMatch(frame.text, /hunter2/, JSON.stringify(vault));
    thread.messages = messages;
    kinds.add(frame.isDelta);
  }
  assert.equal(kinds.size, 2);
});
