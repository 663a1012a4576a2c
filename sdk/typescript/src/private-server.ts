import { spawn } from "node:child_process";
import { rmdirSync, rmSync } from "node:fs";
import { Socket } from "node:net";
import { dirname } from "node:path";
import { createInterface } from "node:readline";

import { InputError, UnavailableError } from "./errors.js";
import { findProgram, HOW_TO_GET_PROGRAMS } from "./programs.js";

const SCHEME = "unix:";
const IS_WINDOWS = process.platform === "win32";

let shared: PrivateServer | undefined;

/** The frame-server that this process runs as its child, for the clients that have no address. */
export class PrivateServer {
  /** Unset while there is no child. */
  #target: Promise<string> | undefined;

  private constructor(private readonly program: string) {}

  /** Returns the process's one server, and starts it in the background if it is not running. */
  static shared(): PrivateServer {
    shared ??= new PrivateServer(findServer());
    // The first call reports a failure to start.
    shared.#running().catch(() => undefined);
    return shared;
  }

  /** Returns the child's gRPC target, starting another child if the last has died. */
  target(): Promise<string> {
    // A child may be killed as it starts. Two failures in a row say that the program cannot run.
    return this.#running().catch(() => this.#running());
  }

  #running(): Promise<string> {
    return (this.#target ??= start(this.program, () => (this.#target = undefined)).catch((cause: unknown) => {
      this.#target = undefined;
      throw new UnavailableError(`${this.program} did not start: ${(cause as Error).message}`, { cause });
    }));
  }
}

function findServer(): string {
  const program = process.env.KERNELFRAME_SERVER || findProgram("frame-server");
  if (program) return program;
  throw new InputError(
    "address",
    `is needed, since no frame-server was found in the kernelframe package. Pass one, or ${HOW_TO_GET_PROGRAMS}. ` +
      "In a bundle, mark kernelframe as external, or set KERNELFRAME_SERVER to the program's path",
  );
}

/** Starts a child and returns its target. `onDeath` is called only for a child that was ready. */
function start(program: string, onDeath: () => void): Promise<string> {
  return new Promise((resolve, reject) => {
    // On Windows, Node reaches named pipes and not Unix sockets.
    const child = spawn(program, [IS_WINDOWS ? "--private-pipe" : "--private"], {
      // The child exits when its standard input ends, which it does however this process dies.
      stdio: ["pipe", "pipe", "inherit"],
      // Outside our process group, it outlives a kill of the whole group for long enough to remove its socket.
      detached: !IS_WINDOWS,
      windowsHide: true,
    });
    child.on("error", reject);
    if (child.pid === undefined) return;
    child.unref();
    for (const pipe of [child.stdin, child.stdout]) if (pipe instanceof Socket) pipe.unref();

    let target: string | undefined;
    createInterface(child.stdout).once("line", (line) => {
      if (line.startsWith(SCHEME)) resolve((target = line));
      else {
        child.kill();
        reject(new Error("its first line is not a socket's address"));
      }
    });
    child.on("close", (code, signal) => {
      reject(new Error(`it ended with ${signal ?? `status ${String(code)}`}`));
      if (target === undefined) return;
      onDeath();
      if (!IS_WINDOWS) removeSocket(target.slice(SCHEME.length));
    });
  });
}

/** Removes what a killed child leaves behind. */
function removeSocket(path: string): void {
  try {
    rmSync(path, { force: true });
    rmdirSync(dirname(path));
  } catch {
    // A child that ended in good order has removed its own directory.
  }
}
