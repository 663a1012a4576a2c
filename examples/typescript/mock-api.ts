// Stands in for Anthropic's and OpenAI's APIs on loopback, so that the examples need no key.
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";

import { wantsToBuy } from "./desk.js";

const DONE = "Bought two lots.";

const replies: Partial<Record<string, (id: string, buys: boolean) => object>> = {
  "/v1/messages": (id, buys) => ({
    type: "message",
    role: "assistant",
    stop_reason: buys ? "tool_use" : "end_turn",
    content: [
      { type: "thinking", thinking: "The limits allow it.", signature: "mock" },
      buys ? { type: "tool_use", id, name: "buy", input: {} } : { type: "text", text: DONE },
    ],
  }),
  "/v1/chat/completions": (id, buys) => {
    const toolCalls = [{ id, type: "function", function: { name: "buy", arguments: "{}" } }];
    const message = buys ? { content: null, tool_calls: toolCalls } : { content: DONE };
    return { choices: [{ message: { role: "assistant", ...message } }] };
  },
  "/v1/responses": (id, buys) => ({
    object: "response",
    output: [
      buys
        ? { type: "function_call", call_id: id, name: "buy", arguments: "{}" }
        : { type: "message", role: "assistant", content: [{ type: "output_text", text: DONE }] },
    ],
  }),
};

/** Returns the mock's URL. It refuses a request that does not end in a frame. */
export async function startMockApi(): Promise<string> {
  let calls = 0;
  const server = createServer((request, response) => {
    void json(request).then((body) => {
      const { messages, input } = body as Partial<Record<"messages" | "input", { content?: unknown }[]>>;
      const last = (messages ?? input)?.at(-1)?.content;
      const reply = replies[request.url ?? ""];
      const valid = reply && typeof last === "string" && last.startsWith("KERNEL ");
      response.writeHead(valid ? 200 : 400, { "content-type": "application/json", connection: "close" });
      response.end(JSON.stringify(valid ? reply(`call_${++calls}`, wantsToBuy()) : { error: { message: "no frame" } }));
    });
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}
