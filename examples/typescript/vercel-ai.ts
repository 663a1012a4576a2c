// Two calls of an AI SDK agent. The stored history has no frames in it: the adapter puts them back.
import { generateText, type ModelMessage, stepCountIs, tool } from "ai";
import { MockLanguageModelV3 } from "ai/test";
import { Client } from "kernelframe";
import { prepareFrames } from "kernelframe/ai";
import { z } from "zod";

import { address, buy, desk, show, task, wantsToBuy } from "./desk.js";

// Use a provider's model in its place.
const model = new MockLanguageModelV3({
  doGenerate: () =>
    Promise.resolve({
      content: wantsToBuy()
        ? [{ type: "tool-call", toolCallId: crypto.randomUUID(), toolName: "buy", input: "{}" }]
        : [{ type: "text", text: "Bought two lots." }],
      finishReason: { unified: wantsToBuy() ? "tool-calls" : "stop", raw: undefined },
      usage: {
        inputTokens: { total: 0, noCache: 0, cacheRead: 0, cacheWrite: 0 },
        outputTokens: { total: 0, text: 0, reasoning: 0 },
      },
      warnings: [],
    }),
});

const client = new Client(address);
const messages: ModelMessage[] = [];

for (const content of [task, "What have you done?"]) {
  messages.push({ role: "user", content });
  const result = await generateText({
    model,
    system: await client.legend(),
    messages,
    tools: { buy: tool({ description: "Buys one lot.", inputSchema: z.object({}), execute: buy }) },
    stopWhen: stepCountIs(5),
    prepareStep: prepareFrames(client.conversation("thread-1"), () => desk, { onFrame: show }),
  });
  messages.push(...result.response.messages);
  console.log(result.text);
}
