import assert from "node:assert/strict";
import { test } from "node:test";

import * as ai6 from "ai";
import { MockLanguageModelV3 } from "ai/test";
import * as ai7 from "ai7";
import { MockLanguageModelV4 } from "ai7/test";
import { UnavailableError } from "kernelframe";
import { prepareFrames } from "kernelframe/ai";
import { z } from "zod";

import { newClient } from "./common.mjs";
import { serve, stateAt, verify } from "./server.mjs";

const usage = { inputTokens: { total: 1000 }, outputTokens: { total: 1 } };
const STEPS_IN_A_CALL = 3;

const userTexts = (prompt) =>
  prompt.filter(({ role }) => role === "user").flatMap(({ content }) => content.map(({ text }) => text));

/** An agent on the SDK's own loop and mock model. In each call it uses a tool twice, then answers. */
class Agent {
  history = [];
  frames = [];
  prompts = [];
  answer = { type: "text", text: "Done." };

  constructor({ ai, Model, streaming }, conversation, firstTurn = 0) {
    Object.assign(this, { ai, streaming, turn: firstTurn });
    this.model = new Model({
      doGenerate: async ({ prompt }) => this.reply(prompt),
      doStream: async ({ prompt }) => {
        const {
          content: [part],
          finishReason,
        } = this.reply(prompt);
        const { text, providerMetadata } = part;
        const parts = text
          ? [
              { type: "text-start", id: "t", providerMetadata },
              { type: "text-delta", id: "t", delta: text },
              { type: "text-end", id: "t" },
            ]
          : [part];
        return { stream: ai.simulateReadableStream({ chunks: [...parts, { type: "finish", finishReason, usage }] }) };
      },
    });
    this.tools = { tick: ai.tool({ inputSchema: z.object({}), execute: () => ++this.turn }) };
    this.options = { onFrame: (frame) => this.frames.push(frame) };
    this.prepareStep = (step) => prepareFrames(conversation(), () => stateAt(this.turn), this.options)(step);
  }

  reply(prompt) {
    if (this.failure) throw this.failure;
    const step = this.prompts.push({ prompt, turn: this.turn });
    const done = step % STEPS_IN_A_CALL === 0;
    const part = done ? this.answer : { type: "tool-call", toolCallId: `c${step}`, toolName: "tick", input: "{}" };
    return { content: [part], finishReason: { unified: done ? "stop" : "tool-calls" }, usage, warnings: [] };
  }

  /** Makes one call, and returns the reason for each of its frames. */
  async ask(content) {
    const { ai, model, tools, prepareStep, frames } = this;
    const framesBefore = frames.length;
    const messages = [...this.history, { role: "user", content }];
    const agent = new ai.ToolLoopAgent({ model, tools, prepareStep, maxRetries: 0 });
    const result = await (this.streaming ? agent.stream({ messages }) : agent.generate({ messages }));
    if (this.streaming) for await (const part of result.fullStream) if (part.type === "error") throw part.error;
    const added = (await result.responseMessages) ?? (await result.response).messages;
    this.history = JSON.parse(JSON.stringify([...messages, ...added]));
    return frames.slice(framesBefore).map(({ reason }) => reason || "delta");
  }

  /** Holds every prompt that the model saw to the state of its moment. */
  async verifyPrompts(client) {
    // A delta's digest depends on the frames before it, so each is filed under all of them.
    const digests = new Map();
    const toVerify = [];
    for (const { prompt, turn } of this.prompts) {
      const texts = userTexts(prompt);
      const keyframe = texts.findLastIndex((text) => text.startsWith("KERNEL (complete"));
      const frames = texts.slice(keyframe).filter((text) => text.startsWith("KERNEL "));
      assert.ok(keyframe >= 0);
      digests.set(frames.join(), (await client.keyframe(stateAt(turn))).digest);
      toVerify.push(...frames.map((text, i) => ({ text, digest: digests.get(frames.slice(0, i + 1).join()) })));
    }
    verify(toVerify);
  }
}

const KEEPING = { policy: "conversation-cached" };
const DELTAS = ["delta", "delta", "delta"];
const RECOVERED = ["not_held", "delta", "delta"];

const setups = [
  { name: "AI SDK 6, streaming", ai: ai6, Model: MockLanguageModelV3, streaming: true },
  { name: "AI SDK 7, not streaming", ai: ai7, Model: MockLanguageModelV4, streaming: false },
];

for (const setup of setups) {
  async function start(t, options = KEEPING) {
    const { server, client } = await serve(t);
    // The SDK prints the errors of a stream.
    t.mock.method(console, "error", () => {});
    const agent = new Agent(setup, () => client.conversation("thread", options));
    assert.deepEqual(await agent.ask("Start."), ["open", "delta", "delta"]);
    return { server, client, agent };
  }

  test(`${setup.name}: deltas go on across calls, and each prompt extends the last`, async (t) => {
    const { client, agent } = await start(t);
    agent.options.wake = () => ({ panes: [{ title: "news", body: "Fed holds." }] });
    assert.deepEqual(await agent.ask("Go on."), DELTAS);
    assert.match(agent.frames.at(-1).text, /> Fed holds/);
    assert.doesNotMatch(JSON.stringify(agent.history), /KERNEL/);
    const prompts = agent.prompts.map(({ prompt }) => JSON.parse(JSON.stringify(prompt)));
    for (const [i, prompt] of prompts.slice(1).entries())
      assert.deepEqual(prompt.slice(0, prompts[i].length), prompts[i]);
    await agent.verifyPrompts(client);
  });

  test(`${setup.name}: a fork, a failed call and a restart of the server cost no keyframe`, async (t) => {
    const { server, client, agent } = await start(t);
    const forkPoint = agent.history;
    await agent.ask("One way.");
    agent.history = forkPoint;
    assert.deepEqual(await agent.ask("Another way."), DELTAS);

    agent.failure = new Error("overloaded");
    await assert.rejects(agent.ask("Again."), /overloaded/);
    agent.failure = undefined;
    await server.restart();
    assert.deepEqual(await agent.ask("Again."), DELTAS);
    await agent.verifyPrompts(client);
  });

  test(`${setup.name}: stored frames are left out once a keyframe replaces them`, async (t) => {
    const { client, agent } = await start(t, {});
    agent.options.model = "llama3.2:3b";
    await agent.ask("Go on.");
    assert.equal(userTexts(agent.prompts.at(-1).prompt).filter((text) => text.startsWith("KERNEL")).length, 1);
    await agent.verifyPrompts(client);
  });

  test(`${setup.name}: the caller's own prepareStep may trim first`, async (t) => {
    const { client, agent } = await start(t);
    const addFrames = agent.prepareStep;
    const question = "Only this.";
    agent.prepareStep = ({ messages }) =>
      addFrames({
        messages: structuredClone(messages.slice(messages.findIndex(({ content }) => content === question))),
      });
    assert.deepEqual(await agent.ask(question), RECOVERED);
    await agent.verifyPrompts(client);
  });

  test(`${setup.name}: concurrent threads never share a base`, async (t) => {
    const client = newClient(t);
    const agents = [100, 200, 300].map((turn) => new Agent(setup, () => client.conversation(`${turn}`, KEEPING), turn));
    await Promise.all(agents.map((agent) => agent.ask("Start.")));
    assert.deepEqual(await Promise.all(agents.map((agent) => agent.ask("Go on."))), [DELTAS, DELTAS, DELTAS]);
    for (const agent of agents) await agent.verifyPrompts(client);
  });

  test(`${setup.name}: with the service down, the model is not called`, async (t) => {
    const { server, agent } = await start(t);
    await server.kill();
    agent.options.timeoutMs = 50;
    await assert.rejects(agent.ask("Go on."), UnavailableError);
    assert.equal(agent.prompts.length, STEPS_IN_A_CALL);
  });
}

test("two threads that begin alike never get each other's frames, even from one prepareStep", async (t) => {
  const client = newClient(t);
  const owners = ["ann", "bob"];
  const prepareStep = prepareFrames(client.conversation(), () => ({ owner: owners.shift(), ...stateAt(1) }));
  await prepareStep({ messages: [{ role: "user", content: "Hello." }] });
  const { messages } = await prepareStep({ messages: [{ role: "user", content: "Hello." }] });
  assert.deepEqual(JSON.stringify(messages).match(/\b(ann|bob)\b/g), ["bob"]);
});

test("the frames of a conversation with no id open for no other", async (t) => {
  const client = newClient(t);
  const [ann, bob] = [100, 200].map((turn) => {
    const conversation = client.conversation(KEEPING);
    return new Agent(setups[1], () => conversation, turn);
  });
  await ann.ask("Start.");
  assert.deepEqual(await ann.ask("Go on."), DELTAS);
  bob.history = ann.history;
  await bob.ask("Go on.");
  assert.doesNotMatch(JSON.stringify(bob.prompts), /turn=10\d/);
});

test("a frame is a message of its own for a provider that runs parts together", async (t) => {
  const client = newClient(t);
  const agent = new Agent(setups[1], () => client.conversation("thread", { policy: "stateless-redraw" }));
  const lastMessages = [];
  for (const provider of ["vllm.chat", "deepseek.chat"]) {
    Object.assign(agent.model, { provider, modelId: "deepseek-v4" });
    await agent.ask("Go on.");
    lastMessages.push(
      agent.prompts
        .at(-STEPS_IN_A_CALL)
        .prompt.at(-1)
        .content.map(({ text }) => text.slice(0, 6)),
    );
  }
  assert.deepEqual(lastMessages, [["Go on.", "KERNEL"], ["KERNEL"]]);
});

test("a model that is chosen by name is given back", async (t) => {
  const prepareStep = prepareFrames(newClient(t).conversation(), () => stateAt(1));
  assert.equal((await prepareStep({ model: "openai/gpt-5.6", messages: [] })).model, "openai/gpt-5.6");
});

test("a message that is edited in place between two steps is read again", async (t) => {
  const frames = [];
  const onFrame = (frame) => frames.push(frame);
  const prepareStep = prepareFrames(newClient(t).conversation(KEEPING), () => stateAt(frames.length), { onFrame });
  const said = { type: "text", text: "Hello." };
  const messages = [{ role: "user", content: "Start." }];
  for (const text of ["Hello.", "Hello.", "KERNEL DELTA (unlisted fields unchanged)\nturn=9\n"]) {
    said.text = text;
    await prepareStep({ messages });
    messages.push({ role: "assistant", content: [said] }, { role: "user", content: "Go on." });
  }
  assert.deepEqual(
    frames.map(({ miss }) => miss),
    ["no_keyframe", "", "foreign_frame"],
  );
});
