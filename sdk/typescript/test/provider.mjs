import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";

import { inRepository } from "./server.mjs";

/** The strict mock provider, on a free loopback port. Each `newUrl` has its own script, cache and log. */
export async function startProvider() {
  const child = spawn(inRepository("bin/mockprovider"), { stdio: ["pipe", "pipe", "inherit"] });
  const [origin] = await once(createInterface(child.stdout), "line");
  let sessions = 0;
  return { newUrl: () => `${origin}/${++sessions}`, stop: () => child.stdin.end() };
}

export async function postScript(url, replies, more = {}) {
  const response = await fetch(`${url}/mock/script`, { method: "POST", body: JSON.stringify({ replies, ...more }) });
  assert.ok(response.ok, await response.text());
}

export async function readLog(url) {
  return (await fetch(`${url}/mock/log`)).json();
}
