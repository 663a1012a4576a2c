import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { test } from "node:test";

import { Client } from "kernelframe";

import { inRepository, PATIENT_MS, stateAt, until } from "./server.mjs";

const PRELUDE = `
  const { Client } = require(${JSON.stringify(inRepository("sdk/typescript"))});
  const stateAt = ${stateAt};
  const servers = () => require("node:child_process")
    .execSync("ps -A -o ppid=,pid=,args=", { encoding: "utf8" }).split("\\n").map((line) => line.trim().split(/ +/))
    .filter((words) => words[0] === String(process.pid) && words.at(-1) === "--private").map((words) => Number(words[1]));
  const sockets = () => require("node:fs").readdirSync(process.env.TMPDIR).filter((name) => name !== "main.cjs");
  const report = (value) => require("node:fs").writeSync(1, JSON.stringify(value) + "\\n");
  const conversation = () => new Client({ timeoutMs: ${PATIENT_MS} }).conversation();
  async function wake(conversation, messages) {
    const frame = await conversation.frame(stateAt(messages.length), messages);
    messages.push(frame.text);
    return frame.isDelta ? "delta" : "keyframe";
  }`;

/** Runs a program with a temporary folder of its own, and checks that it leaves no server and no socket. */
async function run(t, body, env = {}) {
  const folder = mkdtempSync(join(tmpdir(), "kf-"));
  t.after(() => rmSync(folder, { recursive: true }));
  writeFileSync(join(folder, "main.cjs"), `${PRELUDE}\n(async () => { ${body} })();`);
  const parent = spawn(process.execPath, [join(folder, "main.cjs")], {
    env: { ...process.env, TMPDIR: folder, ...env },
    detached: true,
    timeout: 2 * PATIENT_MS,
  });
  const [stdout, stderr, [code, signal]] = await Promise.all([
    text(parent.stdout),
    text(parent.stderr),
    once(parent, "exit"),
  ]);
  const reports = stdout
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line));
  const pids = reports.flatMap((report) => report.servers ?? []);
  await until(() => !pids.some(isRunning));
  assert.deepEqual(readdirSync(folder), ["main.cjs"]);
  return { reports, stderr, ending: signal ?? code };
}

function isRunning(pid) {
  const processes = execFileSync("ps", ["-A", "-o", "pid=,stat="], { encoding: "utf8" });
  return new RegExp(`^ *${pid} +[^Z ]`, "m").test(processes);
}

const ENDINGS = {
  "a normal exit": ["", 0],
  "an exception": ["throw new Error('on purpose')", 1],
  "kill -9": ["process.kill(process.pid, 'SIGKILL')", "SIGKILL"],
  "kill -9 of the process group": ["process.kill(-process.pid, 'SIGKILL')", "SIGKILL"],
};

for (const [name, [statement, expected]] of Object.entries(ENDINGS)) {
  test(`two clients share one quiet server, and ${name} leaves nothing`, async (t) => {
    const { reports, stderr, ending } = await run(
      t,
      `const [first, second, messages] = [conversation(), conversation(), []];
       const kinds = [await wake(first, messages), await wake(first, messages), await wake(second, [])];
       report({ kinds, servers: servers(), sockets: sockets() });
       ${statement}`,
    );
    const [{ kinds, servers, sockets }] = reports;
    assert.deepEqual(
      [kinds, servers.length, sockets.length, ending],
      [["keyframe", "delta", "keyframe"], 1, 1, expected],
    );
    if (expected !== 1) assert.equal(stderr, "");
  });
}

test("a client that is never used leaves nothing", async (t) => {
  const { reports, ending } = await run(t, "new Client(); report({ servers: servers() });");
  assert.deepEqual([reports[0].servers.length, ending], [1, 0]);
});

test("killing the server costs one keyframe, each time", async (t) => {
  const { reports } = await run(
    t,
    `const [talk, messages] = [conversation(), []];
     for (const signal of ["SIGKILL", "SIGTERM", undefined]) {
       const kinds = [await wake(talk, messages), await wake(talk, messages), await wake(talk, messages)];
       const [pid] = servers();
       report({ kinds, servers: servers(), sockets: sockets() });
       if (signal) process.kill(pid, signal);
       while (signal === "SIGTERM" && sockets().length > 0);
     }`,
  );
  assert.deepEqual(
    reports.map(({ kinds, servers, sockets }) => [kinds, servers.length, sockets.length]),
    Array(3).fill([["keyframe", "delta", "delta"], 1, 1]),
  );
});

test("a server whose socket is deleted is replaced", async (t) => {
  const { reports } = await run(
    t,
    `const [talk, messages] = [conversation(), []];
     await wake(talk, messages);
     const first = servers();
     require("node:fs").rmSync(process.env.TMPDIR + "/" + sockets()[0], { recursive: true });
     const kinds = await Promise.all([wake(conversation(), []), wake(conversation(), [])]);
     while (servers().includes(first[0])) await require("node:timers/promises").setTimeout(10);
     kinds.push(await wake(talk, messages), await wake(talk, messages));
     report({ kinds, servers: servers(), sockets: sockets() });`,
  );
  const [{ kinds, servers, sockets }] = reports;
  assert.deepEqual([kinds, servers.length, sockets.length], [["keyframe", "keyframe", "keyframe", "delta"], 1, 1]);
});

test("forked workers all get frames, each from a server of its own", async (t) => {
  const { reports, ending } = await run(
    t,
    `const cluster = require("node:cluster");
     const [talk, messages] = [conversation(), []];
     report({ kinds: [await wake(talk, messages), await wake(talk, messages)], servers: servers() });
     if (cluster.isPrimary) for (let worker = 0; worker < 2; worker++) cluster.fork();
     else cluster.worker.disconnect();`,
  );
  assert.deepEqual(
    reports.map(({ kinds }) => kinds),
    Array(3).fill(["keyframe", "delta"]),
  );
  assert.deepEqual([new Set(reports.flatMap(({ servers }) => servers)).size, ending], [3, 0]);
});

test("a program that cannot serve fails the call at once, by name", async (t) => {
  const programs = { "/no/such/frame-server": /ENOENT/, false: /status 1/, echo: /not a socket's address/ };
  for (const [program, why] of Object.entries(programs)) {
    const body = "await wake(conversation(), []).catch(({ name, message }) => report({ name, message }));";
    const [{ name, message }] = (await run(t, body, { KERNELFRAME_SERVER: program })).reports;
    assert.equal(name, "UnavailableError");
    assert.ok(message.startsWith(`${program} did not start`), message);
    assert.match(message, why);
  }
});

test("credentials with no address are refused, since the address was probably meant", () => {
  assert.throws(() => new Client(undefined, { token: "t" }), { name: "InputError", place: "address" });
  assert.throws(() => new Client({ tls: true }), { name: "InputError", place: "address" });
});
