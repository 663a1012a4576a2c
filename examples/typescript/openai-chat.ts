// A tool-use loop on OpenAI's Chat Completions. For the real API, drop the client's options.
import { Client } from "kernelframe";
import OpenAI from "openai";

import { address, buy, desk, show, task } from "./desk.js";
import { startMockApi } from "./mock-api.js";

const openai = new OpenAI({ baseURL: `${await startMockApi()}/v1`, apiKey: "mock" });
const client = new Client(address);
const conversation = client.conversation();
const tools: OpenAI.ChatCompletionTool[] = [
  { type: "function", function: { name: "buy", description: "Buys one lot." } },
];
const messages: OpenAI.ChatCompletionMessageParam[] = [{ role: "user", content: task }];

for (;;) {
  const turn = await conversation.prepare(desk, { model: "gpt-5.6", tools, messages }, { provider: "openai-chat" });
  show(turn.frame);

  const { choices, usage } = await openai.chat.completions.create(turn.request);
  turn.observe(usage);
  const { message } = choices[0];
  messages.push(message);
  if (!message.tool_calls) {
    console.log(message.content);
    break;
  }
  for (const { id } of message.tool_calls) messages.push({ role: "tool", tool_call_id: id, content: buy() });
}
