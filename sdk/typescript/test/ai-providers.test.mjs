// The adapter, through the AI SDK's real providers to the strict mock.
import assert from "node:assert/strict";
import { test } from "node:test";

import * as anthropic6 from "@ai-sdk/anthropic";
import * as openai6 from "@ai-sdk/openai";
import * as ai6 from "ai";
import * as ai7 from "ai7";
import * as anthropic7 from "anthropic7";
import { prepareFrames } from "kernelframe/ai";
import * as openai7 from "openai7";
import { z } from "zod";

import { assertCached, INSTRUCTIONS, startProvider } from "./provider.mjs";
import { connect, serve, stateAt } from "./server.mjs";

const CLAUDE = "claude-opus-5-5";
const TOOL_LOOP = [{ tool_calls: Array(12).fill({}) }, { tool_calls: [{}] }, { text: "Done." }];
const stored = (value) => JSON.parse(JSON.stringify(value));

/** A chat that is stored as UI messages, or as model messages. Each call has a new client, unless `sameClient`. */
async function startChat(t, { ai, createAnthropic, createOpenAI }, name, setup = {}) {
  const { ui = true, sameClient, needsApproval, passModel = true, resume = true, policy, search, ...options } = setup;
  const { server, client } = await serve(t);
  const mock = await startProvider(t);
  const model = (name.startsWith("claude") ? createAnthropic : createOpenAI)({
    baseURL: `${mock.url}/v1`,
    apiKey: "dummy",
  })(name);
  const tools = { tick: ai.tool({ inputSchema: z.object({}), needsApproval, execute: () => "ok" }) };
  if (search) tools.web_search = createAnthropic().tools.webSearch_20250305();
  const chat = { history: [], states: [], frames: [], options };
  const readState = () => chat.states[chat.states.push(stateAt(chat.states.length)) - 1];

  chat.call = async (text, replies, providerOptions) => {
    await mock.script(replies);
    if (text)
      chat.history.push(
        ui ? { id: text, role: "user", parts: [{ type: "text", text }] } : { role: "user", content: text },
      );
    const conversation = (sameClient ? client : connect(t, server.address)).conversation("thread", { resume, policy });
    const addFrames = prepareFrames(conversation, readState, {
      ...options,
      onFrame: (frame) => chat.frames.push(frame),
    });
    const prepareStep = passModel ? addFrames : ({ messages }) => addFrames({ messages });
    const messages = ui ? await ai.convertToModelMessages(chat.history) : chat.history;
    const call = {
      model,
      tools,
      system: INSTRUCTIONS,
      messages,
      prepareStep,
      providerOptions,
      stopWhen: ai.stepCountIs(9),
    };
    if (!ui) {
      const result = await ai.generateText(call);
      chat.history = stored([...messages, ...(result.responseMessages ?? result.response.messages)]);
      return result;
    }
    let message = text ? undefined : chat.history.pop();
    const stream = ai.streamText(call).toUIMessageStream();
    for await (const update of ai.readUIMessageStream({ message, stream, terminateOnError: true })) message = update;
    chat.history = stored([...chat.history, message]);
  };
  chat.assertSound = () => mock.assertSound(client, chat.states);
  chat.keyframes = () => chat.frames.filter(({ isDelta }) => !isDelta).length;
  return chat;
}

const thinkingIn = ({ body }) => JSON.stringify(body).split('"signature"').length - 1;

for (const [version, sdk] of [
  [6, { ai: ai6, ...anthropic6, ...openai6 }],
  [7, { ai: ai7, ...anthropic7, ...openai7 }],
]) {
  for (const [name, setup] of [
    [CLAUDE, {}],
    [CLAUDE, { ui: false }],
    [CLAUDE, { resume: false }],
    [CLAUDE, { policy: "checkpointed" }],
    [CLAUDE, { policy: "checkpointed", allowSystem: true }],
    [CLAUDE, { policy: "stateless-redraw", allowSystem: true }],
    ["claude-sonnet-4-6", { policy: "checkpointed" }],
    ["gpt-5.6", {}],
    ["gpt-5.2", { allowSystem: true }],
  ]) {
    test(`AI SDK ${version}, ${name} ${JSON.stringify(setup)}: new processes go on with the cache and the thinking`, async (t) => {
      const chat = await startChat(t, sdk, name, setup);
      await chat.call("Start.", TOOL_LOOP);
      const beforeReply = chat.history.slice();
      await chat.call("Go on.", [{ text: "One way." }]);
      chat.history = beforeReply;
      await chat.call("Go on.", TOOL_LOOP);
      await chat.call("And now?", [{ text: "Done." }]);
      const entries = await chat.assertSound();
      assertCached(entries);
      if (name === CLAUDE) assert.equal(thinkingIn(entries.at(-1)), 6);
      assert.equal(chat.keyframes(), setup.policy === "stateless-redraw" ? 8 : setup.resume === false ? 4 : 1);
      assert.doesNotMatch(JSON.stringify(chat.history), /KERNEL|cacheControl/);

      // A summary takes the place of the first call, to whose frames the later thinking is bound.
      chat.history = chat.history.slice(beforeReply.length);
      await chat.call("After a summary.", TOOL_LOOP);
      if (name === CLAUDE) assert.equal(thinkingIn((await chat.assertSound()).at(-1)), 2);
    });
  }

  for (const setup of [{}, { passModel: false, sameClient: true }]) {
    test(`AI SDK ${version} ${JSON.stringify(setup)}: an approval costs no keyframe`, async (t) => {
      const chat = await startChat(t, sdk, CLAUDE, { needsApproval: true, ...setup });
      for (const text of ["Start.", "Again."]) {
        await chat.call(text, [{ tool_calls: [{}] }]);
        const part = chat.history.at(-1).parts.find(({ state }) => state === "approval-requested");
        Object.assign(part, { state: "approval-responded", approval: { ...part.approval, approved: true } });
        await chat.call("", [{ text: "Done." }]);
      }
      const entries = await chat.assertSound();
      if (!setup.sameClient) assertCached(entries);
      assert.equal(chat.keyframes(), 1);
    });
  }

  test(`AI SDK ${version}: a server tool's result stays in the history, and the deltas go on`, async (t) => {
    const chat = await startChat(t, sdk, CLAUDE, { search: true });
    for (const text of ["Start.", "Go on."]) await chat.call(text, [{ server_tool: "done", text: "Found." }]);
    const entries = await chat.assertSound();
    assert.match(JSON.stringify(entries.at(-1).body), /web_search_tool_result/);
    assert.equal(chat.keyframes(), 1);
  });

  test(`AI SDK ${version}: a changed state is not sent while a server tool is pending`, async (t) => {
    const chat = await startChat(t, sdk, CLAUDE, { search: true, ui: false });
    const replies = [{ server_tool: "pending", tool_calls: [{}] }, { text: "Found." }];
    await assert.rejects(chat.call("Start.", replies), { name: "NoSafePlaceError", reason: "server_tool" });
  });

  test(`AI SDK ${version}: without the model, thinking lasts for its call, and no process is refused`, async (t) => {
    const chat = await startChat(t, sdk, CLAUDE, { passModel: false });
    for (const text of ["Start.", "Go on."]) await chat.call(text, TOOL_LOOP);
    assert.deepEqual((await chat.assertSound()).map(thinkingIn), [0, 1, 2, 0, 1, 2]);
  });

  for (const secret of [undefined, "a secret of the test"]) {
    test(`AI SDK ${version}, secret ${secret}: frames are unreadable, and another secret costs a keyframe`, async (t) => {
      const chat = await startChat(t, sdk, CLAUDE, { secret });
      for (const text of ["Start.", "Go on."]) await chat.call(text, [{ text: "Done." }]);
      const [sealed] = /(?<="frames":")[^"]+/.exec(JSON.stringify(chat.history));
      assert.doesNotMatch(Buffer.from(sealed, "base64").toString(), /KERNEL|paper/);
      assert.equal(chat.keyframes(), 1);
      chat.options.secret = "another secret of the test";
      await chat.call("Again.", [{ text: "Done." }]);
      assert.equal(chat.keyframes(), 2);
      await chat.assertSound();
    });
  }

  test(`AI SDK ${version}: an earlier OpenAI model is asked to keep its reasoning in a tool loop`, async (t) => {
    const chat = await startChat(t, sdk, "gpt-5.2");
    await chat.call(
      "Start.",
      TOOL_LOOP.map((reply) => ({ ...reply, thinking: true })),
    );
    const contexts = (await chat.assertSound()).map(({ body }) => body.reasoning?.context);
    assert.deepEqual(contexts, [undefined, "all_turns", "all_turns"]);
  });

  test(`AI SDK ${version}: truncation by the provider turns deltas to keyframes, and costs no reasoning`, async (t) => {
    const chat = await startChat(t, sdk, "gpt-5.6", { ui: false });
    const replies = TOOL_LOOP.map((reply) => ({ ...reply, thinking: true }));
    await chat.call("Start.", replies);
    await chat.call("Go on.", replies, { openai: { truncation: "auto" } });
    const entries = (await chat.assertSound()).slice(3);
    for (const { frames } of entries) assert.match(frames.at(-1), /^KERNEL \(complete/);
    assertCached(entries);
  });
}
