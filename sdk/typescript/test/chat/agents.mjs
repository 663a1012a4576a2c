// Two ways to take a thread's turn: by `prepare` on a provider's own SDK, and by the adapter.
import { setImmediate } from "node:timers/promises";

import { prepareFrames } from "kernelframe/ai";
import { z } from "zod";

import { AI_SDKS, aiModel } from "./ai-sdks.mjs";
import { APIS, SYSTEM } from "./apis.mjs";

/** Approves the first call, and denies the rest. */
function decisions() {
  let count = 0;
  return () => count++ === 0;
}

function onOwnSdk({ provider, model }) {
  const api = APIS[provider];
  return async ({ url, conversation, desk, thread: { history }, turn, options }) => {
    history.push(api.user(turn.say));
    for (;;) {
      const prepared = await conversation.prepare(desk.state, api.request(model, history), { provider, ...options });
      desk.show(prepared.frame);
      await conversation.check(prepared.request[api.list ?? "messages"]);
      const { response, reply } = await api.send(api.connect(url), prepared);
      prepared.observe(response);
      history.push(...reply);
      const calls = api.calls(reply);
      if (calls.length === 0) return;
      history.push(...api.results(calls, () => desk.buy()));
    }
  };
}

/** An agent on the AI SDK. It streams and stores UI messages if `thread.ui`. */
function onAiSdk(sdk, target) {
  const { ai } = sdk;
  return async ({ url, conversation, desk, thread, turn, options }) => {
    const { history, ui } = thread;
    if (turn.say) {
      const id = `user-${history.length}`;
      history.push(
        ui ? { id, role: "user", parts: [{ type: "text", text: turn.say }] } : { role: "user", content: turn.say },
      );
    }
    if (turn.regenerate) history.length = history.findLastIndex(({ role }) => role !== "assistant") + 1;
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

    const addFrames = prepareFrames(conversation, () => desk.state, {
      onFrame: desk.show,
      ...options,
    });
    const call = {
      ...agent,
      system: SYSTEM,
      messages: ui ? await ai.convertToModelMessages(history) : history,
      prepareStep: turn.withoutModel ? ({ messages }) => addFrames({ messages }) : addFrames,
      providerOptions: turn.chained
        ? { openai: { previousResponseId: thread.responseId } }
        : (turn.providerOptions ?? target.providerOptions),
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

/** `caller` is "prepare", "AI SDK 6" or "AI SDK 7". `target` has the `provider`, the `model` and any `options`. */
export function newAgent(caller, target) {
  const sdk = AI_SDKS[caller.at(-1)];
  return { ...target, takeTurn: sdk ? onAiSdk(sdk, target) : onOwnSdk(target) };
}
