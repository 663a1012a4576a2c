// Two calls of an AI SDK agent. The frames are kept in the provider metadata of its replies.
import { createAnthropic } from "@ai-sdk/anthropic";
import { generateText, type ModelMessage, stepCountIs, tool } from "ai";
import { Client } from "kernelframe";
import { prepareFrames } from "kernelframe/ai";
import { z } from "zod";

import { address, buy, desk, show, task } from "./desk.js";
import { startMockApi } from "./mock-api.js";

// For the real API, drop the provider's options.
const model = createAnthropic({ baseURL: `${await startMockApi()}/v1`, apiKey: "mock" })("claude-opus-5-5");
const client = new Client(address);
const messages: ModelMessage[] = [];

for (const content of [task, "What have you done?"]) {
  messages.push({ role: "user", content });
  const result = await generateText({
    model,
    messages,
    tools: { buy: tool({ description: "Buys one lot.", inputSchema: z.object({}), execute: buy }) },
    stopWhen: stepCountIs(5),
    prepareStep: prepareFrames(client.conversation("thread-1"), () => desk, { onFrame: show }),
  });
  messages.push(...result.response.messages);
  console.log(result.text);
}
