// The rows of the grid: each way to call a model with frames, on each model that has rules of its own.
import assert from "node:assert/strict";
import { setImmediate } from "node:timers/promises";

import { prepareFrames } from "kernelframe/ai";
import { z } from "zod";

import { AI_SDKS, aiModel } from "./ai-sdks.mjs";
import { APIS, SYSTEM } from "./apis.mjs";

/**
 * `thinks`: it returns reasoning. `forgets`: it drops that at the next user message, which cuts the cache there.
 * `binds`: no message may vanish. `obstacle`: why a tool loop has no safe place for a user message.
 */
const MODELS = [
  { provider: "anthropic", model: "claude-sonnet-4-6", thinks: true },
  { provider: "anthropic", model: "claude-opus-5-5", thinks: true, binds: true, example: true },
  { provider: "anthropic", model: "claude-opus-5-5", thinks: true, binds: true, options: { allowSystem: true } },
  { provider: "openai-chat", model: "gpt-5.6", example: true },
  {
    provider: "openai-chat",
    model: "Qwen/Qwen3-32B",
    thinks: true,
    forgets: true,
    obstacle: "reasoning",
    options: { allowSystem: true },
  },
  { provider: "openai-chat", model: "google/gemma-3-27b-it" },
  { provider: "openai-chat", model: "mistral-large-2411", obstacle: "tool_result" },
  { provider: "openai-responses", model: "gpt-5.6", thinks: true, binds: true, example: true },
  {
    provider: "openai-responses",
    model: "gpt-5.2",
    thinks: true,
    forgets: true,
    obstacle: "reasoning",
    options: { allowSystem: true },
  },
  { provider: "gemini", model: "gemini-3-pro", thinks: true },
  { provider: "bedrock", model: "us.anthropic.claude-sonnet-4-6", thinks: true },
  { provider: "bedrock", model: "us.anthropic.claude-opus-5-5-v1:0", thinks: true, binds: true },
  { provider: "bedrock", model: "us.meta.llama4-maverick-17b-instruct-v1:0", obstacle: "tool_result", uncached: true },
];

/** Stops a provider's own loop at a tool call that a person must approve. */
class AwaitingApproval extends Error {}

const isReply = ({ role, type = "" }) => (role ? ["assistant", "model"].includes(role) : !type.endsWith("_output"));

function takeOutReply(history) {
  return history.splice(history.findLastIndex((message) => !isReply(message)) + 1);
}

/** Approves the first call, and denies the rest. */
function decisions() {
  let count = 0;
  return () => count++ === 0;
}

/** An agent on a provider's own SDK. `answer` is its loop. */
function onOwnSdk(api, answer) {
  return async ({ url, conversation, desk, thread, turn, options }) => {
    const { history } = thread;
    if (turn.say) history.push(api.user(turn.say));
    if (turn.regenerate) takeOutReply(history);
    const sdk = api.connect(url);
    if (turn.decide) {
      const approves = decisions();
      const calls = api.calls(takeOutReply(history.slice()));
      history.push(...api.results(calls, () => (approves() ? "Filled." : "Denied.")));
    }
    if (turn.needsApproval) {
      desk.buy = () => {
        throw new AwaitingApproval();
      };
    }
    const answered = answer(sdk, conversation, desk, history, { thread, turn, options });
    await (turn.needsApproval ? assert.rejects(answered, AwaitingApproval) : answered);
  };
}

function prepareLoop({ provider, model }) {
  const api = APIS[provider];
  return async (sdk, conversation, desk, history, { thread, turn, options }) => {
    for (;;) {
      const request = api.request(model, history);
      if (turn.chained) request.previous_response_id = thread.responseId;
      const prepared = await conversation.prepare(desk.state, request, { provider, ...options });
      desk.show(prepared.frame);
      const { id, usage, reply, paused } = await api.send(sdk, prepared);
      prepared.observe(usage);
      thread.responseId = id;
      if (turn.chained) history.length = 0;
      else history.push(...reply);
      const calls = api.calls(reply);
      if (calls.length > 0) history.push(...api.results(calls, () => desk.buy()));
      else if (!paused) return;
    }
  };
}

/** An agent on the AI SDK. It streams and stores UI messages if `thread.ui`, and otherwise runs `answer`. */
export function onAiSdk(sdk, target, answer) {
  const { ai } = sdk;
  return async ({ url, conversation, desk, thread, turn, options }) => {
    const { history, ui } = thread;
    if (turn.say) {
      const id = `user-${history.length}`;
      history.push(
        ui ? { id, role: "user", parts: [{ type: "text", text: turn.say }] } : { role: "user", content: turn.say },
      );
    }
    if (turn.regenerate) takeOutReply(history);
    if (turn.decide) (ui ? decideInUi : decideInModelMessages)(history);

    const { model, serverTools } = aiModel(sdk, target, url);
    const needsApproval = Boolean(turn.needsApproval || turn.decide);
    let started = 0;
    // The first of several calls ends last, and the third fails.
    async function execute() {
      const call = ++started;
      if (call === 1) await setImmediate();
      if (call === 3) throw new Error("The order was rejected.");
      return desk.buy();
    }
    const buy = ai.tool({ inputSchema: z.object({}), needsApproval, execute });
    const agent = { model, tools: { buy, ...(thread.serverTools && serverTools) } };
    if (answer) return answer(agent, conversation, desk, history);

    const addFrames = prepareFrames(conversation, () => desk.state, {
      secret: process.env.FRAME_SECRET,
      onFrame: desk.show,
      ...options,
    });
    const call = {
      ...agent,
      system: SYSTEM,
      messages: ui ? await ai.convertToModelMessages(history) : history,
      prepareStep: turn.withoutModel ? ({ messages }) => addFrames({ messages }) : addFrames,
      providerOptions: turn.chained ? { openai: { previousResponseId: thread.responseId } } : turn.providerOptions,
      stopWhen: ai.stepCountIs(9),
    };
    const result = await (ui ? streamToUi(ai, call, history, turn.decide) : ai.generateText(call));
    if (!ui) history.push(...(result.responseMessages ?? result.response.messages));
    thread.responseId = (await result.providerMetadata)?.openai?.responseId;
    if (turn.chained) history.length = 0;
  };
}

async function streamToUi(ai, call, history, continues) {
  let failure;
  const result = ai.streamText({ ...call, onError: ({ error }) => (failure = error) });
  let message = continues ? history.pop() : undefined;
  for await (const update of ai.readUIMessageStream({ message, stream: result.toUIMessageStream() })) message = update;
  if (failure) throw failure;
  history.push(message);
  return result;
}

function decideInUi(history) {
  const approves = decisions();
  for (const part of history.at(-1).parts.filter(({ state }) => state === "approval-requested")) {
    Object.assign(part, { state: "approval-responded", approval: { ...part.approval, approved: approves() } });
  }
}

function decideInModelMessages(history) {
  const approves = decisions();
  const requests = history.at(-1).content.filter(({ type }) => type === "tool-approval-request");
  const content = requests.map(({ approvalId }) => ({
    type: "tool-approval-response",
    approvalId,
    approved: approves(),
  }));
  history.push({ role: "tool", content });
}

// `make test` compiles the examples, so that a new process need not.
const exampleLoop = async (name) => (await import(`../../build/examples/${name}.mjs`)).answer;

const rows = [];
for (const target of MODELS) {
  const { provider, model, options } = target;
  const add = (caller, takeTurn, more) =>
    rows.push({
      ...target,
      ...more,
      name: [caller, provider, model, ...Object.keys(options ?? {})].join(", "),
      takeTurn,
    });
  add("prepare", onOwnSdk(APIS[provider], prepareLoop(target)), { example: false });
  for (const [version, sdk] of Object.entries(AI_SDKS))
    add(`AI SDK ${version}`, onAiSdk(sdk, target), { example: false, aiSdk: Number(version) });
  if (!target.example) continue;
  add(`${provider}.ts`, onOwnSdk(APIS[provider], await exampleLoop(provider)));
  if (provider === "anthropic")
    add("vercel-ai.ts", onAiSdk(AI_SDKS[6], target, await exampleLoop("vercel-ai")), { aiSdk: 6 });
}

export const AGENTS = new Map(rows.map((row) => [row.name, row]));
