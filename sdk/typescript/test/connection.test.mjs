import assert from "node:assert/strict";
import { createConnection } from "node:net";
import { test } from "node:test";
import { setImmediate } from "node:timers/promises";

import { UnavailableError } from "kernelframe";

import { server } from "./common.mjs";
import { connect, listen, PATIENT_MS, runToItsEnd, serve, stateAt, until } from "./server.mjs";

/** Relays to the server, and returns the relay's address and the connections made to it. */
async function relay(t, server) {
  const sockets = [];
  const [host, port] = server.address.split(":");
  const address = await listen(t, (socket) => {
    const upstream = createConnection({ host, port: Number(port) }).on("error", () => socket.destroy());
    socket.on("close", () => upstream.destroy());
    socket.pipe(upstream).pipe(socket);
    sockets.push(socket);
  });
  return { address, sockets };
}

test("many conversations share one connection, and each reopens when it is cut", async (t) => {
  const { address, sockets } = await relay(t, server);
  const client = connect(t, address);
  const ids = Array.from({ length: 200 }, (_, i) => `${i}`);
  const everyReason = async () => {
    const frames = await Promise.all(ids.map((id) => client.conversation(id).frame(stateAt(0), [])));
    return [...new Set(frames.map(({ reason }) => reason))];
  };
  assert.deepEqual(await everyReason(), ["open"]);
  assert.deepEqual(await everyReason(), ["not_held"]);
  assert.equal(sockets.length, 1);

  const inFlight = everyReason();
  sockets[0].resetAndDestroy();
  assert.deepEqual(await inFlight, ["open"]);

  client.close();
  await until(() => sockets.every((socket) => socket.destroyed));
});

test("a call raises while the server is down, or waits for it within its deadline", async (t) => {
  const { server, client } = await serve(t);
  const conversation = client.conversation();
  const { messages } = await conversation.append(stateAt(1), []);
  await server.kill();
  await assert.rejects(conversation.frame(stateAt(2), messages, { timeoutMs: 200 }), UnavailableError);

  const waiting = conversation.frame(stateAt(3), messages);
  await server.start();
  assert.equal((await waiting).reason, "open");
});

test("new streams are spread over replicas, and move off one that dies", async (t) => {
  const servers = [(await serve(t)).server, (await serve(t)).server];
  const client = connect(t, `${servers[0].address}, ${servers[1].address.replace("127.0.0.1", "localhost")}`);
  const ids = [];
  // The second replica may take a moment longer to connect.
  while ((await Promise.all(servers.map((server) => server.openStreams()))).some((count) => count < 3)) {
    assert.ok(ids.push(`${ids.length}`) < 200, "one replica takes every stream");
    await client.conversation(ids.at(-1)).frame(stateAt(0), []);
  }
  await servers[0].kill();
  for (const id of ids) await client.conversation(id).frame(stateAt(1), []);
  await servers[1].untilOpenStreams(ids.length);
});

test("a replica that hangs is left for another within the deadline", async (t) => {
  const servers = [(await serve(t)).server, (await serve(t)).server];
  const conversation = connect(t, servers.map(({ address }) => address).join()).conversation();
  await conversation.frame(stateAt(1), []);
  const inUse = servers[(await servers[0].openStreams()) === 1 ? 0 : 1];
  await inUse.frozen(async () => {
    t.mock.timers.enable({ apis: ["setTimeout"] });
    const call = conversation.frame(stateAt(2), []);
    // By then the request is out, and its timer is set.
    await setImmediate();
    t.mock.timers.tick(PATIENT_MS / 2);
    t.mock.timers.reset();
    assert.equal((await call).reason, "open");
  });
});

test("a connection that dies in silence is replaced, and the other streams keep their deltas", async (t) => {
  const { address, sockets } = await relay(t, server);
  const client = connect(t, address);
  const [timedOut, bystander] = [client.conversation(), client.conversation()];
  const { messages } = await bystander.append(stateAt(1), []);
  await timedOut.frame(stateAt(1), []);

  sockets[0].pause();
  await assert.rejects(timedOut.frame(stateAt(2), [], { timeoutMs: 50 }), UnavailableError);
  assert.equal((await timedOut.frame(stateAt(3), [])).reason, "open");
  assert.equal(sockets.length, 2);
  sockets[0].resume();
  assert.ok((await bystander.frame(stateAt(2), messages)).isDelta);
});

test("a stream keeps its deltas after the server has retired its connection", async (t) => {
  const { server } = await serve(t, {}, "--max-connection-age", "200ms");
  const { address, sockets } = await relay(t, server);
  const client = connect(t, address);
  const conversation = client.conversation();
  const { messages } = await conversation.append(stateAt(1), []);
  await until(async () => (await client.keyframe({})) && sockets.length > 1);
  assert.ok((await conversation.frame(stateAt(2), messages)).isDelta);
});

test("a full server is waited for", async (t) => {
  const { client } = await serve(t, {}, "--max-streams", "1");
  const first = client.conversation();
  await first.frame(stateAt(1), []);
  await assert.rejects(client.keyframe({}, { timeoutMs: 200 }), UnavailableError);
  const waiting = client.keyframe({});
  first.close();
  assert.equal((await waiting).reason, "open");
});

test("a stream that the server closes as idle is reopened", async (t) => {
  const { server, client } = await serve(t, {}, "--idle-timeout", "200ms");
  const conversation = client.conversation();
  const { messages } = await conversation.append(stateAt(1), []);
  await server.untilOpenStreams(0);
  assert.equal((await conversation.frame(stateAt(2), messages)).reason, "open");
});

test("a finished process exits with its streams open, and not before its calls end", async () => {
  const body = `
    globalThis.kept = [client.conversation(), client.conversation("pooled")];
    for (const conversation of [...kept, ...kept]) console.log((await conversation.frame({}, [])).seq);`;
  assert.equal(await runToItsEnd(server.address, body), "1\n1\n2\n2\n");
});

test("a finished process exits after a server that hangs up, or never answers", async (t) => {
  const body = "await client.keyframe({}, { timeoutMs: 300 }).catch((error) => console.log(error.name));";
  for (const onConnection of [(socket) => socket.destroy(), () => {}]) {
    assert.equal(await runToItsEnd(await listen(t, onConnection), body), "UnavailableError\n");
  }
});

test("a drain costs one keyframe and no error", async (t) => {
  const servers = [(await serve(t)).server, (await serve(t)).server];
  const conversation = connect(t, servers.map(({ address }) => address).join()).conversation();
  await conversation.frame(stateAt(0), []);
  servers[(await servers[0].openStreams()) === 1 ? 0 : 1].process.kill("SIGTERM");
  let frame;
  await until(async () => (frame = await conversation.frame(stateAt(1), [])).reason === "open");
  assert.ok((await conversation.frame(stateAt(2), [frame.text])).isDelta);
});

test("loopback never goes through a proxy", async (t) => {
  const proxy = await listen(t, (socket) => socket.destroy());
  const body = `
    Object.assign(process.env, { grpc_proxy: "http://${proxy}", no_grpc_proxy: "frames.invalid" });
    console.log((await new Client("${server.address}", { timeoutMs: ${PATIENT_MS / 2} }).keyframe({})).seq);`;
  assert.equal(await runToItsEnd(server.address, body), "1\n");
});
