// A tool-use loop on OpenAI's Chat Completions.
import { Client, type Conversation } from "kernelframe";
import OpenAI from "openai";

import { address, Desk, task } from "./desk.js";
import { startMockApi } from "./mock-api.js";

const tools: OpenAI.ChatCompletionTool[] = [
  { type: "function", function: { name: "buy", description: "Buys one lot." } },
];

/** Calls the model and runs its tools until it answers. All that is said is added to `messages`. */
async function answer(
  openai: OpenAI,
  conversation: Conversation,
  desk: Desk,
  messages: OpenAI.ChatCompletionMessageParam[],
) {
  // On this API, the model takes tools only with its reasoning off.
  const request = { model: "gpt-5.6", reasoning_effort: "none" as const, tools, messages };
  for (;;) {
    const turn = await conversation.prepare(desk.state, request, { provider: "openai-chat" });
    desk.show(turn.frame);

    const response = await openai.chat.completions.create(turn.request);
    turn.observe(response);
    const { message } = response.choices[0];
    messages.push(message);
    if (!message.tool_calls) return message.content;
    for (const { id } of message.tool_calls) messages.push({ role: "tool", tool_call_id: id, content: desk.buy() });
  }
}

// For the real API, drop these options.
const openai = new OpenAI({ baseURL: `${await startMockApi()}/v1`, apiKey: "mock" });
const client = new Client(address);
const conversation = client.conversation();
console.log(await answer(openai, conversation, new Desk(), [{ role: "user", content: task }]));
console.log(await client.savings());
