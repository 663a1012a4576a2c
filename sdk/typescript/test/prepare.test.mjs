// `prepare`, through each provider's own SDK to the strict mock.
import assert from "node:assert/strict";
import { test } from "node:test";

import Anthropic from "@anthropic-ai/sdk";
import { BedrockRuntimeClient, ConverseCommand } from "@aws-sdk/client-bedrock-runtime";
import { GoogleGenAI } from "@google/genai";
import { NodeHttpHandler } from "@smithy/node-http-handler";
import { InputError, NoSafePlaceError } from "kernelframe";
import OpenAI from "openai";
import { toResponseInputItems } from "openai/lib/responses/ResponseInputItems";

import { assertCached, INSTRUCTIONS, startProvider } from "./provider.mjs";
import { connect, serve, stateAt } from "./server.mjs";

const schema = { type: "object", properties: {} };
const plainUser = (content) => ({ role: "user", content });

/** For each provider: its request, a user's message, and a call that returns the usage and the messages to add. */
const APIS = {
  anthropic: {
    request: (model, messages) => ({
      model,
      max_tokens: 2048,
      system: INSTRUCTIONS,
      tools: [{ name: "tick", input_schema: schema }],
      messages,
    }),
    user: plainUser,
    async call(baseURL, { request, options }) {
      const sdk = new Anthropic({ baseURL, apiKey: "dummy", authToken: null });
      const { content, usage } = await sdk.messages.create(request, options);
      const results = content
        .filter(({ type }) => type === "tool_use")
        .map(({ id }) => ({ type: "tool_result", tool_use_id: id, content: "ok" }));
      return { usage, added: [{ role: "assistant", content }, ...(results.length > 0 ? [plainUser(results)] : [])] };
    },
  },
  "openai-chat": {
    request: (model, messages) => ({
      model,
      tools: [{ type: "function", function: { name: "tick", description: INSTRUCTIONS } }],
      messages,
    }),
    user: plainUser,
    async call(baseURL, { request }) {
      const { choices, usage } = await new OpenAI({ baseURL, apiKey: "dummy" }).chat.completions.create(request);
      const { message } = choices[0];
      const results = (message.tool_calls ?? []).map(({ id }) => ({ role: "tool", tool_call_id: id, content: "ok" }));
      return { usage, added: [message, ...results] };
    },
  },
  "openai-responses": {
    request: (model, input) => ({
      model,
      instructions: INSTRUCTIONS,
      tools: [{ type: "function", name: "tick", parameters: schema }],
      input,
    }),
    user: plainUser,
    async call(baseURL, { request }) {
      const { output, usage } = await new OpenAI({ baseURL, apiKey: "dummy" }).responses.create(request);
      const results = output
        .filter(({ type }) => type === "function_call")
        .map(({ call_id }) => ({ type: "function_call_output", call_id, output: "ok" }));
      return { usage, added: [...toResponseInputItems(output), ...results] };
    },
  },
  gemini: {
    request: (model, contents) => ({
      model,
      config: { systemInstruction: INSTRUCTIONS, tools: [{ functionDeclarations: [{ name: "tick" }] }] },
      contents,
    }),
    user: (text) => ({ role: "user", parts: [{ text }] }),
    async call(baseUrl, { request }) {
      const sdk = new GoogleGenAI({ vertexai: false, apiKey: "dummy", httpOptions: { baseUrl } });
      const { candidates, functionCalls = [], usageMetadata } = await sdk.models.generateContent(request);
      const parts = functionCalls.map(({ id, name }) => ({
        functionResponse: { id, name, response: { output: "ok" } },
      }));
      return {
        usage: usageMetadata,
        added: [candidates[0].content, ...(parts.length > 0 ? [{ role: "user", parts }] : [])],
      };
    },
  },
  bedrock: {
    request: (modelId, messages) => ({
      modelId,
      system: [{ text: INSTRUCTIONS }],
      toolConfig: { tools: [{ toolSpec: { name: "tick", inputSchema: { json: schema } } }] },
      messages,
    }),
    user: (text) => plainUser([{ text }]),
    async call(endpoint, { request }) {
      // With these settings the SDK looks nowhere else for credentials, a region or its defaults.
      const sdk = new BedrockRuntimeClient({
        endpoint,
        region: "us-east-1",
        defaultsMode: "standard",
        authSchemePreference: ["sigv4"],
        credentials: { accessKeyId: "dummy", secretAccessKey: "dummy" },
        requestHandler: new NodeHttpHandler(),
      });
      const { output, usage } = await sdk.send(new ConverseCommand(request)).finally(() => sdk.destroy());
      const results = output.message.content
        .filter(({ toolUse }) => toolUse)
        .map(({ toolUse: { toolUseId } }) => ({ toolResult: { toolUseId, content: [{ text: "ok" }] } }));
      return { usage, added: [output.message, ...(results.length > 0 ? [plainUser(results)] : [])] };
    },
  },
};

/** A thread whose every step runs on a new client, unless `sameClient`. */
async function startThread(t, { provider, model, policy, sameClient, ...options }) {
  const warnings = [];
  const { server, client } = await serve(t, { onWarning: (message) => warnings.push(message) });
  const mock = await startProvider(t);
  const api = APIS[provider];
  const thread = { mock, warnings, history: [], states: [], frames: [], turn: 0 };
  thread.say = (text) => thread.history.push(api.user(text));
  thread.step = async (reply, { state = stateAt(++thread.turn), ...more } = {}) => {
    const conversation = (sameClient ? client : connect(t, server.address)).conversation("thread", {
      policy,
      resume: true,
    });
    const turn = await conversation.prepare(state, api.request(model, thread.history), {
      provider,
      ...options,
      ...more,
    });
    await mock.script([reply]);
    const { usage, added } = await api.call(mock.url, turn);
    turn.observe(usage);
    thread.history = JSON.parse(JSON.stringify([...thread.history, ...added]));
    thread.states.push(state);
    thread.frames.push(turn.frame);
  };
  thread.assertSound = () => mock.assertSound(client, thread.states);
  return thread;
}

const SETUPS = [
  { provider: "anthropic", model: "claude-sonnet-4-6" },
  { provider: "anthropic", model: "claude-opus-5-5" },
  { provider: "anthropic", model: "claude-opus-5-5", allowSystem: true },
  { provider: "openai-chat", model: "gpt-5.6" },
  { provider: "openai-chat", model: "Qwen/Qwen3-32B", allowSystem: true },
  { provider: "openai-responses", model: "gpt-5.2", allowSystem: true },
  { provider: "openai-responses", model: "gpt-5.6" },
  { provider: "gemini", model: "gemini-3-pro" },
  { provider: "bedrock", model: "us.anthropic.claude-sonnet-4-6" },
  { provider: "bedrock", model: "us.anthropic.claude-opus-5-5-v1:0" },
];

for (const setup of SETUPS) {
  for (const policy of [undefined, "checkpointed", "stateless-redraw"]) {
    test(`${Object.values(setup).join(" ")}, ${policy ?? "default"}: chat, tools, regenerate and a summary`, async (t) => {
      const thread = await startThread(t, { ...setup, policy });
      thread.say("Start.");
      await thread.step({ tool_calls: Array(12).fill({}), thinking: true });
      await thread.step({ tool_calls: [{}], thinking: true });
      await thread.step({ text: "Done.", thinking: true });
      await thread.step({ text: "Nothing to do.", thinking: true });
      thread.say("Go on.");
      const beforeReply = thread.history.slice();
      await thread.step({ text: "One way.", thinking: true });
      thread.history = beforeReply;
      await thread.step({ text: "Another way.", thinking: true });
      thread.history = [];
      thread.say("Summary: it ticked.");
      await thread.step({ text: "Noted.", thinking: true });

      assertCached((await thread.assertSound()).slice(0, 6));
      const deltas = thread.frames.filter(({ isDelta }) => isDelta).length;
      assert.equal(deltas, policy === "stateless-redraw" ? 0 : 5);
      assert.doesNotMatch(JSON.stringify(thread.history), /cache_control|cachePoint|breakpoint/);
    });
  }
}

test("while a server tool is pending, only an unchanged state or allowSystem lets the turn go on", async (t) => {
  const thread = await startThread(t, { provider: "anthropic", model: "claude-opus-5-5" });
  thread.say("Search.");
  await thread.step({ server_tool: "paused" });
  await thread.step({ server_tool: "pending" }, { state: stateAt(1) });
  await assert.rejects(thread.step({}), NoSafePlaceError);
  await thread.step({ text: "Found." }, { allowSystem: true });
  await thread.step({ text: "Idle." });
  await thread.assertSound();
});

test("a usage that shows a truncated prompt turns the conversation to keyframes, with one warning", async (t) => {
  const { client } = await serve(t, { onWarning: (message) => warnings.push(message) });
  const warnings = [];
  const conversation = client.conversation();
  const request = { model: "llama3.2:3b", messages: [plainUser("Start.")] };
  const kinds = [];
  for (const [turn, prompt_tokens] of [900, 5, 5, 900].entries()) {
    const { frame, observe } = await conversation.prepare(stateAt(turn), request, { provider: "openai-chat" });
    observe({ prompt_tokens });
    request.messages.push({ role: "assistant", content: "Noted." });
    kinds.push(frame.isDelta);
  }
  assert.deepEqual(kinds, [false, true, false, false]);
  assert.match(warnings.join("\n"), /^.*dropping history.*$/);
});

test("a provider that reports no cache gets one warning, and one that does gets none", async (t) => {
  for (const [model, expected] of [
    ["llama3.2:3b", 1],
    ["gpt-5.6", 0],
  ]) {
    const thread = await startThread(t, { provider: "openai-chat", model, sameClient: true });
    await thread.mock.script([], { context_tokens: 100_000 });
    for (let turn = 0; turn < 6; turn++) await thread.step({ text: "Noted." });
    assert.equal(thread.warnings.filter((message) => /read nothing/.test(message)).length, expected);
  }
});

test("bad arguments, and a history that changes during the wait, are named", async (t) => {
  const conversation = (await serve(t)).client.conversation();
  const refused = (place, request, options) =>
    assert.rejects(
      conversation.prepare({}, request, options),
      (error) => error instanceof InputError && error.place === place,
    );
  await refused("request", null, { provider: "anthropic" });
  await refused("options", { messages: [] });
  await refused("provider", { messages: [] }, { provider: "openai" });
  await refused("request.input", { input: "Hello." }, { provider: "openai-responses" });
  const messages = [];
  const refusal = refused("request.messages", { messages }, { provider: "anthropic" });
  messages.push(plainUser("Late."));
  await refusal;
  assert.deepEqual(messages, [plainUser("Late.")]);
});
