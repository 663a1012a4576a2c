// A tool-use loop on Anthropic's SDK.
import Anthropic from "@anthropic-ai/sdk";
import { Client, type Conversation } from "kernelframe";

import { address, Desk, task } from "./desk.js";
import { startMockApi } from "./mock-api.js";

const tools: Anthropic.Tool[] = [{ name: "buy", description: "Buys one lot.", input_schema: { type: "object" } }];

/** Calls the model and runs its tools until it answers. All that is said is added to `messages`. */
async function answer(
  anthropic: Anthropic,
  conversation: Conversation,
  desk: Desk,
  messages: Anthropic.MessageParam[],
) {
  const request = { model: "claude-opus-5-5", max_tokens: 1024, tools, messages };
  for (;;) {
    const turn = await conversation.prepare(desk.state, request, { provider: "anthropic" });
    desk.show(turn.frame);

    const response = await anthropic.messages.create(turn.request, turn.options);
    turn.observe(response);
    const { content, stop_reason } = response;
    messages.push({ role: "assistant", content });
    if (stop_reason === "pause_turn") continue;
    const calls = content.filter((block) => block.type === "tool_use");
    if (calls.length === 0) return content.find((block) => block.type === "text")?.text;
    messages.push({
      role: "user",
      content: calls.map(({ id }) => ({ type: "tool_result", tool_use_id: id, content: desk.buy() })),
    });
  }
}

// For the real API, drop these options.
const anthropic = new Anthropic({ baseURL: await startMockApi(), apiKey: "mock", authToken: null });
const client = new Client(address);
const conversation = client.conversation();
console.log(await answer(anthropic, conversation, new Desk(), [{ role: "user", content: task }]));
console.log(await client.savings());
