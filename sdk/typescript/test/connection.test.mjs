import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { createConnection } from "node:net";
import { test } from "node:test";
import { promisify } from "node:util";

import { UnavailableError } from "kernelframe";

import { connect, inRepository, listen, PATIENT_MS, serve, stateAt } from "./server.mjs";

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
  const { server } = await serve(t);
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

/** Runs a program that never calls close, and whose timers are all far longer than the test's patience. */
async function runToItsEnd(address, body) {
  const program = `
    const { Client } = require("kernelframe");
    const client = new Client(${JSON.stringify(address)}, { timeoutMs: 3_600_000 });
    (async () => { ${body} })();`;
  const options = { cwd: inRepository("sdk/typescript"), timeout: PATIENT_MS };
  return (await promisify(execFile)(process.execPath, ["-e", program], options)).stdout;
}

test("a finished process exits with its streams open, and not before its calls end", async (t) => {
  const { server } = await serve(t);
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
