// Each provider's own SDK and message shapes.
import Anthropic from "@anthropic-ai/sdk";
import { BedrockRuntimeClient, ConverseCommand } from "@aws-sdk/client-bedrock-runtime";
import { GoogleGenAI } from "@google/genai";
import { NodeHttpHandler } from "@smithy/node-http-handler";
import OpenAI from "openai";
import { toResponseInputItems } from "openai/lib/responses/ResponseInputItems";

export const SYSTEM = "Trade within the limits.";

const schema = { type: "object", properties: {} };
const plainUser = (content) => ({ role: "user", content });

/**
 * `send` returns the response and the messages of its reply. `calls` finds the tool calls in such messages, and
 * `results` answers them, each with what `run` returns.
 */
export const APIS = {
  anthropic: {
    connect: (baseURL) => new Anthropic({ baseURL, apiKey: "dummy", authToken: null }),
    request: (model, messages) => ({
      model,
      max_tokens: 2048,
      system: SYSTEM,
      tools: [{ name: "buy", input_schema: schema }],
      messages,
    }),
    async send(sdk, { request, options }) {
      const response = await sdk.messages.create(request, options);
      return { response, reply: [{ role: "assistant", content: response.content }] };
    },
    user: plainUser,
    calls: ([{ content }]) => content.filter(({ type }) => type === "tool_use"),
    results: (calls, run) => [
      plainUser(calls.map(({ id }) => ({ type: "tool_result", tool_use_id: id, content: run() }))),
    ],
  },
  "openai-chat": {
    connect: (baseURL) => new OpenAI({ baseURL, apiKey: "dummy" }),
    request: (model, messages) => ({ model, tools: [{ type: "function", function: { name: "buy" } }], messages }),
    async send(sdk, { request }) {
      const response = await sdk.chat.completions.create(request);
      return { response, reply: [response.choices[0].message] };
    },
    user: plainUser,
    calls: ([{ tool_calls = [] }]) => tool_calls,
    results: (calls, run) => calls.map(({ id }) => ({ role: "tool", tool_call_id: id, content: run() })),
  },
  "openai-responses": {
    list: "input",
    connect: (baseURL) => new OpenAI({ baseURL, apiKey: "dummy" }),
    request: (model, input) => ({
      model,
      instructions: SYSTEM,
      tools: [{ type: "function", name: "buy", parameters: schema }],
      input,
    }),
    async send(sdk, { request }) {
      const response = await sdk.responses.create(request);
      return { response, reply: toResponseInputItems(response.output) };
    },
    user: plainUser,
    calls: (items) => items.filter(({ type }) => type === "function_call"),
    results: (calls, run) => calls.map(({ call_id }) => ({ type: "function_call_output", call_id, output: run() })),
  },
  gemini: {
    list: "contents",
    connect: (baseUrl) => new GoogleGenAI({ vertexai: false, apiKey: "dummy", httpOptions: { baseUrl } }),
    request: (model, contents) => ({
      model,
      config: { systemInstruction: SYSTEM, tools: [{ functionDeclarations: [{ name: "buy" }] }] },
      contents,
    }),
    async send(sdk, { request }) {
      const response = await sdk.models.generateContent(request);
      return { response, reply: [response.candidates[0].content] };
    },
    user: (text) => ({ role: "user", parts: [{ text }] }),
    calls: ([{ parts }]) => parts.flatMap(({ functionCall }) => functionCall ?? []),
    results: (calls, run) => [
      {
        role: "user",
        parts: calls.map(({ id, name }) => ({ functionResponse: { id, name, response: { output: run() } } })),
      },
    ],
  },
  bedrock: {
    // With these settings the SDK looks nowhere else for credentials, a region or its defaults.
    connect: (endpoint) =>
      new BedrockRuntimeClient({
        endpoint,
        region: "us-east-1",
        defaultsMode: "standard",
        authSchemePreference: ["sigv4"],
        credentials: { accessKeyId: "dummy", secretAccessKey: "dummy" },
        requestHandler: new NodeHttpHandler(),
      }),
    request: (modelId, messages) => ({
      modelId,
      system: [{ text: SYSTEM }],
      toolConfig: { tools: [{ toolSpec: { name: "buy", inputSchema: { json: schema } } }] },
      messages,
    }),
    async send(sdk, { request }) {
      const response = await sdk.send(new ConverseCommand(request));
      return { response, reply: [response.output.message] };
    },
    user: (text) => plainUser([{ text }]),
    calls: ([{ content }]) => content.flatMap(({ toolUse }) => (toolUse && !toolUse.type ? toolUse : [])),
    results: (calls, run) => [
      plainUser(calls.map(({ toolUseId }) => ({ toolResult: { toolUseId, content: [{ text: run() }] } }))),
    ],
  },
};
