#!/usr/bin/env node
// The package's framectl command, which runs the program of that name.
import { spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { constants } from "node:os";
import { join } from "node:path";

import { HOW_TO_GET_PROGRAMS } from "./programs.js";

function fail(problem: string): never {
  console.error(`framectl: ${problem}`);
  process.exit(1);
}

const program = join(__dirname, "../bin", process.platform === "win32" ? "framectl.exe" : "framectl");
if (!existsSync(program)) fail(`this package was built without it; ${HOW_TO_GET_PROGRAMS}`);
const child = spawn(program, process.argv.slice(2), { stdio: "inherit" });
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const) process.on(signal, () => child.kill(signal));
child.on("error", (error) => fail(error.message));
child.on("exit", (code, signal) => {
  process.exitCode = signal ? 128 + constants.signals[signal] : (code ?? 1);
});
