import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { test } from "node:test";
import { promisify } from "node:util";

import { server } from "./common.mjs";
import { inRepository, listen, PATIENT_MS } from "./server.mjs";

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
  test(`the ${name} example`, async () => {
    const output = await runExample(name, server.address);
    assert.deepEqual(kindsIn(output), kinds);
    assert.match(
      output,
      /position\.qty=2[^]*Bought two lots\.\nOver [34] turns the input cost \d+% (less|more) than .*\n$/,
    );
  });
}

test("the service-down example", async (t) => {
  // Its deadline is short, so on a busy machine it may rightly skip a turn.
  let output;
  for (let tries = 0; tries < 10 && !output?.startsWith("Calling"); tries++)
    output = await runExample("service-down", server.address);
  assert.match(output, /^Calling the model/);
  const down = await listen(t, (socket) => socket.destroy());
  assert.match(await runExample("service-down", down), /^Skipping this turn.*\nCancelling o1/);
});
