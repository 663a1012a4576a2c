// A process that takes turns for its parent. Threads come and go as JSON.
import { Client } from "kernelframe";

import { AGENTS } from "./agents.mjs";
import { takeTurn } from "./thread.mjs";

const client = new Client(process.argv[2], { timeoutMs: 60_000, onWarning() {} });

process.on("message", async ({ name, thread, turn }) => {
  process.send(await takeTurn(client, AGENTS.get(name), thread, turn).catch(({ stack }) => ({ failure: stack })));
});
process.on("disconnect", () => process.exit());
