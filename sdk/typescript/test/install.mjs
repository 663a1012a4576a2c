import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { copyFile, cp, mkdir, mkdtemp, readdir, readFile, rm, symlink, writeFile } from "node:fs/promises";
import { existsSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { promisify } from "node:util";

import { inRepository, PATIENT_MS, serve } from "./server.mjs";

const scratch = await mkdtemp(join(tmpdir(), "kernelframe-"));
after(() => rm(scratch, { recursive: true }));

async function run(cwd, env, program, ...args) {
  const options = { cwd, env: { ...process.env, ...env }, timeout: 10 * PATIENT_MS };
  const { stdout } = await promisify(execFile)(program, args, options).catch((error) =>
    assert.fail(`${error.message}\n${error.stdout}`),
  );
  return stdout;
}

const NO_GO = { PATH: join(scratch, "path") };
await mkdir(NO_GO.PATH);
for (const name of ["node", "npm", "sh"]) {
  await symlink((await run(scratch, {}, "sh", "-c", `command -v ${name}`)).trim(), join(NO_GO.PATH, name));
}

const FIRST_PROGRAM = `
  import { Client } from "kernelframe";

  async function main() {
    const conversation = new Client(process.argv[2]).conversation();
    const messages = [];
    for (let turn = 0; turn < 3; turn++) {
      const frame = await conversation.frame({ turn, mode: "paper", flatBy: "15:55", maxQty: 20 }, messages);
      messages.push(frame.text);
      console.log(frame.isDelta ? "delta" : "keyframe");
    }
  }
  main();`;
const FRAMES = "keyframe\ndelta\ndelta\n";

/** Installs in an empty folder, and returns it with a function that runs a command there, with no Go. */
async function install(env, ...packages) {
  const folder = await mkdtemp(join(scratch, "app-"));
  await writeFile(join(folder, "package.json"), "{}");
  await writeFile(join(folder, "first.mjs"), FIRST_PROGRAM);
  await run(folder, env, "npm", "install", "--prefer-offline", "--no-audit", ...packages);
  return { folder, inFolder: (...command) => run(folder, NO_GO, ...command) };
}

async function assertComplete(inFolder) {
  assert.equal(await inFolder("node", "first.mjs"), FRAMES);
  const trace = inRepository("examples/traces/pat.jsonl");
  assert.match(await inFolder("node_modules/.bin/framectl", "replay", trace), /delta/i);
}

/** A copy of the working tree, with nothing built in it. */
async function freshClone() {
  const clone = await mkdtemp(join(scratch, "clone-"));
  const files = await run(inRepository(""), {}, "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard");
  for (const file of files.split("\0")) {
    if (file && existsSync(inRepository(file))) await cp(inRepository(file), join(clone, file));
  }
  return clone;
}

const manifest = async (path) => JSON.parse(await readFile(inRepository(path), "utf8"));

const TYPED_USE = `
  import { Client, kernel, NONE, type Frame } from "kernelframe";

  async function main(): Promise<void> {
    const conversation = new Client().conversation({ encoding: "fields" });
    const state = kernel({ positions: [{ id: "A", qty: 1n, extra: { stop: 2 } }], resting: NONE });
    const frame: Frame = await conversation.frame(state, []);
    const strings: string[] = (await conversation.append(state, [frame.text, "ok"])).messages;
    console.log(frame.isDelta, strings.length);
  }
  void main();

  export function mistakes(client: Client, frame: Frame): unknown[] {
    return [
      // @ts-expect-error
      frame.isdelta,
      // @ts-expect-error
      frame.reason === "opened",
      // @ts-expect-error
      client.conversation({ encoding: "tiny" }),
      // @ts-expect-error
      kernel({ positions: [{ id: "A", stop: 2 }] }),
      // @ts-expect-error
      kernel({ positions: [{ qty: 2 }] }),
    ];
  }`;

test("the tarball, in an empty folder with no Go", async (t) => {
  const { version } = await manifest("sdk/typescript/package.json");
  const tarball = inRepository(`dist/kernelframe-${version}-${process.platform}-${process.arch}.tgz`);
  const { folder, inFolder } = await install(NO_GO, "--ignore-scripts", tarball, "@types/node@20");

  await t.test("gives frames and framectl, with no optional peer", async () => {
    await assertComplete(inFolder);
    await assert.rejects(inFolder("node_modules/.bin/framectl", "no-such-command"), /no-such-command/);
    const installed = await readdir(join(folder, "node_modules"));
    assert.ok(!installed.includes("ai") && !installed.includes("@opentelemetry"), `${installed}`);
  });

  await t.test("runs from import and require, with its types", async () => {
    await copyFile(inRepository("examples/typescript/basic.ts"), join(folder, "basic.mts"));
    await writeFile(join(folder, "typed.cts"), TYPED_USE);
    const flags = "--strict --module nodenext --target es2022 --lib es2022 --types node".split(" ");
    await inFolder(inRepository("sdk/typescript/node_modules/.bin/tsc"), ...flags, "basic.mts", "typed.cts");
    const output = await inFolder("node", "basic.mjs");
    assert.deepEqual(output.match(/(?<=^--- ).*/gm), ["keyframe (open)", "delta", "keyframe (not_held)"]);
    assert.match(output, /^account=90071992547409931$/m);
    assert.equal(await inFolder("node", "typed.cjs"), "false 2\n");
  });

  await t.test("runs bundled by esbuild, with the settings in the docs", async () => {
    const esbuild = inRepository("examples/typescript/node_modules/.bin/esbuild");
    const banner = `--banner:js=import { createRequire } from 'node:module'; const require = createRequire(import.meta.url);`;
    const bundles = {
      "out/whole.cjs": [],
      "out/external.mjs": ["--format=esm", "--external:kernelframe"],
      "out/whole.mjs": ["--format=esm", banner],
    };
    for (const [file, flags] of Object.entries(bundles)) {
      await inFolder(esbuild, "first.mjs", "--bundle", "--platform=node", `--outfile=${file}`, ...flags);
      assert.equal(await inFolder("node", file), FRAMES, file);
    }

    await copyFile(join(folder, "out/whole.mjs"), join(scratch, "alone.mjs"));
    await assert.rejects(run(scratch, NO_GO, "node", "alone.mjs"), /set KERNELFRAME_SERVER/);
    const named = { ...NO_GO, KERNELFRAME_SERVER: join(folder, "node_modules/kernelframe/bin/frame-server") };
    assert.equal(await run(scratch, named, "node", "alone.mjs"), FRAMES);
  });
});

test("a git URL, with Go, gives what the tarball gives", async () => {
  const clone = await freshClone();
  const commit = "git -c user.name=test -c user.email=test@example.com commit -q --no-gpg-sign -m test";
  await run(clone, {}, "sh", "-c", `git init -q && git add -A && ${commit}`);
  await assertComplete((await install({}, `git+file://${clone}`)).inFolder);
});

test("a clone, with no Go, works with an address and otherwise names the cure", async (t) => {
  const clone = await freshClone();
  // The test of a git URL covers the fetching and the running of the compiler.
  await cp(inRepository("sdk/typescript/dist"), join(clone, "sdk/typescript/dist"), { recursive: true });
  await symlink(inRepository("sdk/typescript/node_modules"), join(clone, "sdk/typescript/node_modules"));
  const { inFolder } = await install(NO_GO, "--install-links", clone);
  const { server } = await serve(t);
  assert.equal(await inFolder("node", "first.mjs", server.address), FRAMES);
  await assert.rejects(inFolder("node", "first.mjs"), /address: is needed.*Go on the path.*make dist/);
  await assert.rejects(inFolder("node_modules/.bin/framectl"), /Go on the path.*make dist/);
});

test("the root's package.json, which a git URL installs, describes the same package", async () => {
  const [root, own] = await Promise.all(["package.json", "sdk/typescript/package.json"].map(manifest));
  const moved = JSON.parse(JSON.stringify(root).replaceAll("sdk/typescript/", ""));
  assert.deepEqual({ ...moved, devDependencies: own.devDependencies }, own);
});
