// A tool-use loop on OpenAI's Responses API. It sends the whole input each time: with
// previous_response_id the earlier frames are out of sight, and every frame is a keyframe.
import { Client, type Conversation } from "kernelframe";
import OpenAI from "openai";
import { toResponseInputItems } from "openai/lib/responses/ResponseInputItems";

import { address, Desk, isMain, task } from "./desk.js";
import { startMockApi } from "./mock-api.js";

const tools: OpenAI.Responses.Tool[] = [{ type: "function", name: "buy", parameters: null, strict: false }];

/** Calls the model and runs its tools until it answers. All that is said is added to `input`. */
export async function answer(
  openai: OpenAI,
  conversation: Conversation,
  desk: Desk,
  input: OpenAI.Responses.ResponseInput,
) {
  const request = { model: "gpt-5.6", tools, input };
  for (;;) {
    const turn = await conversation.prepare(desk.state, request, { provider: "openai-responses" });
    desk.show(turn.frame);

    const response = await openai.responses.create(turn.request);
    turn.observe(response.usage);
    input.push(...toResponseInputItems(response.output));
    const calls = response.output.filter((item) => item.type === "function_call");
    if (calls.length === 0) return response.output_text;
    for (const { call_id } of calls) input.push({ type: "function_call_output", call_id, output: desk.buy() });
  }
}

if (isMain(import.meta.url)) {
  // For the real API, drop these options.
  const openai = new OpenAI({ baseURL: `${await startMockApi()}/v1`, apiKey: "mock" });
  const conversation = new Client(address).conversation();
  console.log(await answer(openai, conversation, new Desk(), [{ role: "user", content: task }]));
}
