#!/usr/bin/env node
// The package's framectl command, which runs the program of that name.
import { spawn } from "node:child_process";
import { constants } from "node:os";

import { findProgram, HOW_TO_GET_PROGRAMS } from "./programs.js";

function fail(problem: string): never {
  console.error(`framectl: ${problem}`);
  process.exit(1);
}

const program = findProgram("framectl") ?? fail(`this package was built without it; ${HOW_TO_GET_PROGRAMS}`);
const child = spawn(program, process.argv.slice(2), { stdio: "inherit" });
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const) process.on(signal, () => child.kill(signal));
child.on("error", (error) => fail(error.message));
child.on("exit", (code, signal) => {
  process.exitCode = signal ? 128 + constants.signals[signal] : (code ?? 1);
});
