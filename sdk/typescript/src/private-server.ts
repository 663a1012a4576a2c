// The frame-server that this process runs as its child, for the clients that have no address.
import { spawn } from "node:child_process";
import { existsSync, rmdirSync, rmSync } from "node:fs";
import type { Socket } from "node:net";
import { dirname } from "node:path";
import { createInterface } from "node:readline";

import { InputError, UnavailableError } from "./errors.js";
import { findServer, HOW_TO_GET_PROGRAMS } from "./programs.js";

const SCHEME = "unix:";
const IS_WINDOWS = process.platform === "win32";
const NO_SERVER =
  `is needed, since no frame-server was found in the kernelframe package. Pass one, or ${HOW_TO_GET_PROGRAMS}. ` +
  "In a bundle, mark kernelframe as external (serverExternalPackages in Next.js), or set KERNELFRAME_SERVER to the program's path";

interface Child {
  target: string;
  /** False once it has died, or a cleaner of temporary files has deleted its socket. */
  isReachable(): boolean;
  stop(): void;
}

let chosen: string | undefined;
/** Unset while there is no child. */
let current: Promise<Child> | undefined;

/** Starts the process's one server in the background, if it is not running. The first call reports a failure. */
export function startPrivateServer(): void {
  running().catch(() => undefined);
}

/** Returns the child's gRPC target, starting another child if the last cannot be reached. */
export async function privateTarget(): Promise<string> {
  const starting = running();
  // A child may be killed as it starts. Two failures in a row say that the program cannot run.
  const child = await starting.catch(() => undefined);
  if (child?.isReachable()) return child.target;
  child?.stop();
  if (current === starting) current = undefined;
  return (await running()).target;
}

function running(): Promise<Child> {
  const program = (chosen ??= process.env.KERNELFRAME_SERVER || findServer());
  if (!program) throw new InputError("address", NO_SERVER);
  return (current ??= start(program).catch((cause: unknown) => {
    current = undefined;
    throw new UnavailableError(`${program} did not start: ${(cause as Error).message}`, { cause });
  }));
}

function start(program: string): Promise<Child> {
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
    // In Node both pipes are sockets. In Bun neither is, and only the output has this method.
    for (const pipe of [child.stdin, child.stdout] as Partial<Socket>[]) pipe.unref?.();

    let socket: string | undefined;
    let alive = true;
    createInterface(child.stdout).once("line", (line) => {
      if (line.startsWith(SCHEME)) {
        if (!IS_WINDOWS) socket = line.slice(SCHEME.length);
        resolve({
          target: line,
          isReachable: () => alive && (socket === undefined || existsSync(socket)),
          stop: () => child.stdin.destroy(),
        });
      } else {
        child.kill();
        reject(new Error("its first line is not a socket's address"));
      }
    });
    child.on("close", (code, signal) => {
      reject(new Error(`it ended with ${signal ?? `status ${String(code)}`}`));
      alive = false;
      if (socket !== undefined) removeSocket(socket);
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
