// Two calls of an AI SDK agent. The frames are kept in the provider metadata of its replies.
import { createAnthropic } from "@ai-sdk/anthropic";
import { generateText, type LanguageModel, type ModelMessage, stepCountIs, tool, type ToolSet } from "ai";
import { Client, type Conversation } from "kernelframe";
import { prepareFrames } from "kernelframe/ai";
import { z } from "zod";

import { address, Desk, task } from "./desk.js";
import { startMockApi } from "./mock-api.js";

/** Calls the model and runs its tools until it answers. All that is said is added to `messages`. */
async function answer(
  agent: { model: LanguageModel; tools: ToolSet },
  conversation: Conversation,
  desk: Desk,
  messages: ModelMessage[],
) {
  const result = await generateText({
    ...agent,
    messages,
    stopWhen: stepCountIs(5),
    prepareStep: prepareFrames(conversation, () => desk.state, {
      secret: process.env.FRAME_SECRET,
      onFrame: desk.show,
    }),
  });
  messages.push(...result.response.messages);
  return result.text;
}

// For the real API, drop these options.
const model = createAnthropic({ baseURL: `${await startMockApi()}/v1`, apiKey: "mock" })("claude-opus-5-5");
const desk = new Desk();
const tools = { buy: tool({ description: "Buys one lot.", inputSchema: z.object({}), execute: () => desk.buy() }) };
const client = new Client(address);
const conversation = client.conversation("desk-1");
const messages: ModelMessage[] = [];
for (const content of [task, "What have you done?"]) {
  messages.push({ role: "user", content });
  console.log(await answer({ model, tools }, conversation, desk, messages));
}
console.log(await client.savings());
