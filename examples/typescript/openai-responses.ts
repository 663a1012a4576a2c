// A tool-use loop on OpenAI's Responses API.
import { Client, type Conversation } from "kernelframe";
import OpenAI from "openai";
import { toResponseInputItems } from "openai/lib/responses/ResponseInputItems";

import { address, Desk, task } from "./desk.js";
import { startMockApi } from "./mock-api.js";

const tools: OpenAI.Responses.Tool[] = [{ type: "function", name: "buy", parameters: null, strict: false }];

/** Calls the model and runs its tools until it answers. All that is said is added to `input`. */
async function answer(openai: OpenAI, conversation: Conversation, desk: Desk, input: OpenAI.Responses.ResponseInput) {
  const request = { model: "gpt-5.6", tools, input };
  for (;;) {
    const turn = await conversation.prepare(desk.state, request, { provider: "openai-responses" });
    desk.show(turn.frame);

    const response = await openai.responses.create(turn.request);
    turn.observe(response);
    input.push(...toResponseInputItems(response.output));
    const calls = response.output.filter((item) => item.type === "function_call");
    if (calls.length === 0) return response.output_text;
    for (const { call_id } of calls) input.push({ type: "function_call_output", call_id, output: desk.buy() });
  }
}

// For the real API, drop these options.
const openai = new OpenAI({ baseURL: `${await startMockApi()}/v1`, apiKey: "mock" });
const client = new Client(address);
const conversation = client.conversation();
console.log(await answer(openai, conversation, new Desk(), [{ role: "user", content: task }]));
console.log(await client.savings());
