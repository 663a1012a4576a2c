// A tool-use loop on Anthropic's SDK. For the real API, drop the client's options and name a model.
import Anthropic from "@anthropic-ai/sdk";
import { Client } from "kernelframe";

import { address, buy, desk, show, task } from "./desk.js";
import { startMockApi } from "./mock-api.js";

const anthropic = new Anthropic({ baseURL: await startMockApi(), apiKey: "mock", authToken: null });
const client = new Client(address);
const conversation = client.conversation();
const system = await client.legend();
const tools: Anthropic.Tool[] = [{ name: "buy", description: "Buys one lot.", input_schema: { type: "object" } }];
let messages: Anthropic.MessageParam[] = [{ role: "user", content: task }];

for (;;) {
  const appended = await conversation.append(desk, messages);
  messages = appended.messages;
  show(appended.frame);

  const { content } = await anthropic.messages.create({ model: "mock", max_tokens: 1024, system, tools, messages });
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
