// Installs the tarball beside Bun and Next.js, and runs it in each.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { after, test } from "node:test";

import { inRepository, PATIENT_MS, Server } from "./server.mjs";

const scratch = mkdtempSync(join(tmpdir(), "kernelframe-"));
after(() => rmSync(scratch, { recursive: true }));
const app = join(scratch, "app");
const env = { ...process.env, NEXT_TELEMETRY_DISABLED: "1", DO_NOT_TRACK: "1" };
const run = (timeout, program, ...args) => execFileSync(program, args, { cwd: app, env, timeout, encoding: "utf8" });

const FILES = {
  "package.json": "{}",
  "next.config.js": 'module.exports = { output: "standalone", serverExternalPackages: ["kernelframe"] };',
  "app/route.js": `
    import { Client } from "kernelframe";
    export const dynamic = "force-dynamic";
    export const GET = async () => new Response((await new Client().keyframe({ turn: 1 })).text);`,
  "main.mjs": `
    import { Client } from "kernelframe";
    console.log((await new Client(process.argv[2]).conversation().frame({ turn: 1 }, [])).text);`,
};
mkdirSync(join(app, "app"), { recursive: true });
for (const [name, text] of Object.entries(FILES)) writeFileSync(join(app, name), text);
const { version } = JSON.parse(readFileSync(inRepository("package.json"), "utf8"));
const tarball = inRepository(`dist/kernelframe-${version}-${process.platform}-${process.arch}.tgz`);
run(
  10 * PATIENT_MS,
  "npm",
  "install",
  "--prefer-offline",
  "--no-audit",
  tarball,
  "bun@1",
  "next@16",
  "react@19",
  "react-dom@19",
);

test("Bun gets a frame and exits, with an address or without", async (t) => {
  const server = await Server.start();
  t.after(() => server.kill());
  for (const address of [[], [server.address]]) {
    assert.match(run(PATIENT_MS, "node_modules/.bin/bun", "main.mjs", ...address), /turn=1/);
  }
});

for (const bundler of ["turbopack", "webpack"]) {
  test(`Next.js's standalone output has the server, with ${bundler}`, async (t) => {
    run(10 * PATIENT_MS, "node_modules/.bin/next", "build", `--${bundler}`);
    const deployed = join(scratch, bundler);
    renameSync(join(app, ".next/standalone"), deployed);
    // Next.js takes port 0 for no port, so it gets one that was free a moment ago.
    const placeholder = await Server.start();
    await placeholder.kill();
    const [HOSTNAME, PORT] = placeholder.address.split(":");
    const next = spawn(process.execPath, ["server.js"], { cwd: deployed, env: { ...env, HOSTNAME, PORT } });
    t.after(() => next.kill());
    for await (const line of createInterface(next.stdout)) if (line.includes("Ready")) break;
    assert.match(await (await fetch(`http://${placeholder.address}`)).text(), /turn=1/);
  });
}
