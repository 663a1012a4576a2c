// Runs a LangChain.js agent whose tool changes its state. It takes an API, a base URL and the first state.
import { ChatAnthropic } from "@langchain/anthropic";
import { ChatOpenAI } from "@langchain/openai";
import { createAgent, dynamicSystemPromptMiddleware, tool } from "langchain";
import { z } from "zod";

const [api, url, first] = process.argv.slice(2);
const state = JSON.parse(first);
const model =
  api === "anthropic"
    ? new ChatAnthropic({ model: "claude-opus-5-5", apiKey: "key", anthropicApiUrl: url, streaming: true })
    : new ChatOpenAI({ model: "gpt-5.2", apiKey: "key", configuration: { baseURL: `${url}/v1` } });
const agent = createAgent({
  model,
  tools: [tool(() => `Now ${++state.count}.`, { name: "count", description: "Counts.", schema: z.object({}) })],
  middleware: [
    dynamicSystemPromptMiddleware(() => `You count.\n<kernel_state thread="js-${api}">${JSON.stringify(state)}</kernel_state>`),
  ],
});
await agent.invoke({ messages: [{ role: "user", content: "Count." }] });
