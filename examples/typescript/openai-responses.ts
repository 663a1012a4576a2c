// A tool-use loop on OpenAI's Responses API. It sends the whole input each time: with
// previous_response_id the earlier frames are out of sight, and every frame is a keyframe.
import { Client } from "kernelframe";
import OpenAI from "openai";
import { toResponseInputItems } from "openai/lib/responses/ResponseInputItems";

import { address, buy, desk, show, task } from "./desk.js";
import { startMockApi } from "./mock-api.js";

const client = new Client(address);
const conversation = client.conversation();
const openai = new OpenAI({ baseURL: `${await startMockApi()}/v1`, apiKey: "mock" });
const tools: OpenAI.Responses.Tool[] = [{ type: "function", name: "buy", parameters: null, strict: false }];
const input: OpenAI.Responses.ResponseInput = [{ role: "user", content: task }];

for (;;) {
  const turn = await conversation.prepare(desk, { model: "gpt-5.6", tools, input }, { provider: "openai-responses" });
  show(turn.frame);

  const response = await openai.responses.create(turn.request);
  turn.observe(response.usage);
  input.push(...toResponseInputItems(response.output));
  const calls = response.output.filter((item) => item.type === "function_call");
  if (calls.length === 0) {
    console.log(response.output_text);
    break;
  }
  for (const { call_id } of calls) input.push({ type: "function_call_output", call_id, output: buy() });
}
