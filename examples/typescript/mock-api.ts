// Starts the project's strict mock provider on loopback, so that the examples need no key.
import { spawn } from "node:child_process";
import { once } from "node:events";
import type { Socket } from "node:net";
import { fileURLToPath } from "node:url";

const BUY = { tool_calls: [{ name: "buy", arguments: {} }] };
const ANSWER = { text: "Bought two lots." };

/** Returns the mock's URL. Its model calls the tool twice, and then answers. It exits with this process. */
export async function startMockApi(): Promise<string> {
  const mock = spawn(fileURLToPath(new URL("../../bin/mockprovider", import.meta.url)));
  const [line] = (await once(mock.stdout, "data")) as [Buffer];
  for (const handle of [mock, ...(mock.stdio.slice(0, 3) as Socket[])]) handle.unref();
  const url = `${line.toString().trim()}/example`;
  await fetch(`${url}/mock/script`, { method: "POST", body: JSON.stringify({ replies: [BUY, BUY, ANSWER, ANSWER] }) });
  return url;
}
