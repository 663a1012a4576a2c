import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { copyFile, mkdtemp, readdir, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";

import { inRepository, listen, PATIENT_MS, serve } from "./server.mjs";

const examples = inRepository("examples/typescript");

async function run(cwd, address, program, ...args) {
  const options = { cwd, env: { ...process.env, KERNELFRAME_ADDR: address }, timeout: 5 * PATIENT_MS };
  const { stdout } = await promisify(execFile)(program, args, options).catch((error) =>
    assert.fail(`${error.message}\n${error.stdout}`),
  );
  return stdout;
}

const runExample = (name, address) => run(examples, address, process.execPath, "--import", "tsx", `${name}.ts`);
const kindsIn = (output) => output.match(/(?<=^--- ).*/gm);

const TOOL_LOOP = ["keyframe (open)", "delta", "delta"];
const LOOPS = {
  anthropic: TOOL_LOOP,
  "openai-chat": TOOL_LOOP,
  "openai-responses": TOOL_LOOP,
  "vercel-ai": [...TOOL_LOOP, "delta"],
};

for (const [name, kinds] of Object.entries(LOOPS)) {
  test(`the ${name} example`, async (t) => {
    const { server } = await serve(t);
    const output = await runExample(name, server.address);
    assert.deepEqual(kindsIn(output), kinds);
    assert.match(output, /position\.qty=2[^]*Bought two lots\.\n$/);
  });
}

test("the service-down example", async (t) => {
  const { server } = await serve(t);
  // Its deadline is short, so on a busy machine it may rightly skip a wake.
  let output;
  for (let tries = 0; tries < 10 && !output?.startsWith("Calling"); tries++)
    output = await runExample("service-down", server.address);
  assert.match(output, /^Calling the model/);
  const down = await listen(t, (socket) => socket.destroy());
  assert.match(await runExample("service-down", down), /^Skipping this wake.*\nCancelling o1/);
});

const TYPED_USE = `
  import { Client, kernel, NONE, type Frame } from "kernelframe";

  async function main(): Promise<void> {
    const conversation = new Client(process.env.KERNELFRAME_ADDR ?? "").conversation({ encoding: "fields" });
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

test("the tarball, installed in an empty folder, runs from import and require with its types", async (t) => {
  const { server } = await serve(t);
  const folder = await mkdtemp(join(tmpdir(), "kernelframe-"));
  t.after(() => rm(folder, { recursive: true }));
  const inFolder = (...command) => run(folder, server.address, ...command);
  await writeFile(join(folder, "package.json"), "{}");
  await copyFile(join(examples, "basic.ts"), join(folder, "basic.mts"));
  await writeFile(join(folder, "typed.cts"), TYPED_USE);

  const tarball = inRepository("sdk/typescript/kernelframe.tgz");
  await inFolder("npm", "install", "--prefer-offline", "--ignore-scripts", "--no-audit", tarball, "@types/node@20");
  assert.ok(!(await readdir(join(folder, "node_modules"))).includes("ai"), "the optional peer was installed");
  const tsc = inRepository("sdk/typescript/node_modules/.bin/tsc");
  await inFolder(
    tsc,
    "--strict",
    "--module",
    "nodenext",
    "--target",
    "es2022",
    "--types",
    "node",
    "basic.mts",
    "typed.cts",
  );

  const output = await inFolder(process.execPath, "basic.mjs");
  assert.deepEqual(kindsIn(output), ["keyframe (open)", "delta", "keyframe (not_held)"]);
  assert.match(output, /^account=90071992547409931$/m);
  assert.equal(await inFolder(process.execPath, "typed.cjs"), "false 3\n");
});
