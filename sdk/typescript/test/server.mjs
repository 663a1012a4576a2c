import { execFile, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:net";
import { createInterface } from "node:readline";
import { setTimeout } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

import { Client } from "kernelframe";

export const PATIENT_MS = 60_000;

export const inRepository = (path) => fileURLToPath(new URL(`../../../${path}`, import.meta.url));

/** The real frame-server, on free loopback ports. */
export class Server {
  address = "127.0.0.1:0";

  static async start(...flags) {
    const server = new Server();
    server.flags = flags;
    await server.start();
    return server;
  }

  async start() {
    const flags = ["--listen", this.address, "--metrics-listen", "127.0.0.1:0", ...this.flags];
    this.process = spawn(inRepository("bin/frame-server"), flags, { stdio: ["ignore", "ignore", "pipe"] });
    this.exited = once(this.process, "close");
    const log = [];
    const serving = await new Promise((resolve, reject) => {
      createInterface(this.process.stderr).on("line", (line) => {
        log.push(line);
        if (line.includes('"msg":"serving"')) resolve(JSON.parse(line));
      });
      this.exited.then(() => reject(new Error(`frame-server exited:\n${log.join("\n")}`)), reject);
    });
    this.address = serving.grpc;
    this.metrics = serving.metrics;
  }

  async kill() {
    this.process.kill("SIGKILL");
    await this.exited;
  }

  async restart() {
    await this.kill();
    await this.start();
  }

  /** Runs `work` while the server is frozen: connected, and answering nothing. */
  async frozen(work) {
    this.process.kill("SIGSTOP");
    try {
      await until(() =>
        execFileSync("ps", ["-o", "stat=", "-p", `${this.process.pid}`], { encoding: "utf8" }).includes("T"),
      );
      return await work();
    } finally {
      this.process.kill("SIGCONT");
    }
  }

  async openStreams() {
    const page = await (await fetch(`http://${this.metrics}/metrics`)).text();
    return Number(/^kernelframe_streams_active (\d+)/m.exec(page)[1]);
  }

  untilOpenStreams(count) {
    return until(async () => (await this.openStreams()) === count);
  }
}

/** A server and a client that last as long as the test. */
export async function serve(t, options = {}, ...flags) {
  const server = await Server.start(...flags);
  t.after(() => server.kill());
  return { server, client: connect(t, server.address, options) };
}

export function connect(t, address, options = {}) {
  const client = new Client(address, { timeoutMs: PATIENT_MS, onWarning() {}, ...options });
  t.after(() => client.close());
  return client;
}

/** Listens on a free loopback port for as long as the test lasts, and returns its address. */
export async function listen(t, onConnection) {
  const listener = createServer((socket) => {
    socket.on("error", () => {});
    t.after(() => socket.destroy());
    onConnection(socket);
  });
  await once(listener.listen(0, "127.0.0.1"), "listening");
  t.after(() => listener.close());
  return `127.0.0.1:${listener.address().port}`;
}

/** Runs a program that never calls close, and whose deadline is far longer than the test's patience. */
export async function runToItsEnd(address, body, options = {}) {
  const program = `
    const { Client } = require("kernelframe");
    const client = new Client(${JSON.stringify(address)}, ${JSON.stringify({ timeoutMs: 3_600_000, ...options })});
    (async () => { ${body} })();`;
  const settings = { cwd: inRepository("sdk/typescript"), timeout: PATIENT_MS };
  return (await promisify(execFile)(process.execPath, ["-e", program], settings)).stdout;
}

export async function until(condition) {
  for (const start = Date.now(); !(await condition()); await setTimeout(10)) {
    if (Date.now() - start > PATIENT_MS) throw new Error(`never came true: ${condition}`);
  }
}

/** Composes `{text, digest}` frames with framectl, which checks each digest, and returns the last kernel. */
export function verify(frames) {
  const input = frames.map(({ text, digest }) => JSON.stringify({ text, digest, format_version: 3 })).join("\n");
  return execFileSync(inRepository("bin/framectl"), ["verify", "-"], { input, encoding: "utf8", stdio: "pipe" });
}

/** A state that is large enough for a delta to be the shorter. */
export const stateAt = (turn) => ({ turn, limits: { mode: "paper", maxQty: 20, flatBy: "15:55", maxLoss: 2 } });
