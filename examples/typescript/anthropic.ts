// A tool-use loop on Anthropic's SDK. For the real API, drop the client's options.
import Anthropic from "@anthropic-ai/sdk";
import { Client } from "kernelframe";

import { address, buy, desk, show, task } from "./desk.js";
import { startMockApi } from "./mock-api.js";

const anthropic = new Anthropic({ baseURL: await startMockApi(), apiKey: "mock", authToken: null });
const client = new Client(address);
const conversation = client.conversation();
const tools: Anthropic.Tool[] = [{ name: "buy", description: "Buys one lot.", input_schema: { type: "object" } }];
const messages: Anthropic.MessageParam[] = [{ role: "user", content: task }];
const request = { model: "claude-opus-5-5", max_tokens: 1024, tools, messages };

for (;;) {
  const turn = await conversation.prepare(desk, request, { provider: "anthropic" });
  show(turn.frame);

  const { content, usage } = await anthropic.messages.create(turn.request, turn.options);
  turn.observe(usage);
  messages.push({ role: "assistant", content });
  const calls = content.filter((block) => block.type === "tool_use");
  if (calls.length === 0) {
    console.log(content.find((block) => block.type === "text")?.text);
    break;
  }
  messages.push({
    role: "user",
    content: calls.map(({ id }) => ({ type: "tool_result", tool_use_id: id, content: buy() })),
  });
}
