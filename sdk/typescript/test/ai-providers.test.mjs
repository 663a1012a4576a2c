// What the grid does not cover of the adapter, through the AI SDK's real providers to the strict mock.
import assert from "node:assert/strict";
import { after, test } from "node:test";

import { Sealer } from "../dist/vercel/stamp.js";
import { onAiSdk } from "./grid/agents.mjs";
import { AI_SDKS } from "./grid/ai-sdks.mjs";
import { newThread, readSoundLog, takeTurn } from "./grid/thread.mjs";
import { startProvider } from "./provider.mjs";
import { connect, Server } from "./server.mjs";

const [server, mock] = await Promise.all([Server.start(), startProvider()]);
after(() => Promise.all([server.kill(), mock.stop()]));

const CLAUDE = { provider: "anthropic", model: "claude-opus-5-5" };
const SECRET = "a secret of the test";
const DONE = [{ text: "Done." }];
const TOOL_LOOP = [{ tool_calls: [{}] }, { tool_calls: [{}] }, ...DONE].map((reply) => ({ ...reply, thinking: true }));

const count = (pattern, value) => JSON.stringify(value).match(pattern)?.length ?? 0;
const thinkingIn = ({ body }) => count(/"signature"/g, body);

for (const [version, sdk] of Object.entries(AI_SDKS)) {
  /** Each turn has a new client, unless `sameClient`. */
  function startChat(t, target, { sameClient, ...settings } = {}) {
    const warnings = [];
    const newClient = () => connect(t, server.address, { onWarning: (message) => warnings.push(message) });
    const client = newClient();
    const agent = { ...target, takeTurn: onAiSdk(sdk, target) };
    const chat = {
      warnings,
      thread: newThread(mock.newUrl(), { resume: true, ...settings }),
      async say(say, replies, more) {
        chat.thread = await takeTurn(sameClient ? client : newClient(), agent, chat.thread, { say, replies, ...more });
      },
      log: () => readSoundLog(client, chat.thread),
      keyframes: () => count(/keyframe/g, chat.thread.frames),
      changeStamps(change) {
        const text = JSON.stringify(chat.thread.history);
        chat.thread.history = JSON.parse(text.replace(/(?<="frames":")[^"]+/g, change));
      },
    };
    return chat;
  }

  test(`AI SDK ${version}: without resume, another client keeps the thinking and starts with a keyframe`, async (t) => {
    const chat = startChat(t, CLAUDE, { resume: false });
    for (const text of ["Start.", "Go on."]) await chat.say(text, TOOL_LOOP);
    assert.deepEqual((await chat.log()).map(thinkingIn), [0, 1, 2, 3, 4, 5]);
    assert.equal(chat.keyframes(), 2);
  });

  test(`AI SDK ${version}: thinking that is bound to a trimmed turn is left out, with a warning`, async (t) => {
    const chat = startChat(t, CLAUDE);
    await chat.say("Start.", TOOL_LOOP);
    const trimmed = chat.thread.history.length;
    await chat.say("Go on.", TOOL_LOOP);
    chat.thread.history.splice(0, trimmed);
    await chat.say("After the cut.", TOOL_LOOP);
    assert.deepEqual((await chat.log()).slice(6).map(thinkingIn), [0, 1, 2]);
    assert.match(chat.warnings.join("\n"), /^Signed thinking was left out.*$/);
  });

  test(`AI SDK ${version}: without the model, an approval costs no keyframe`, async (t) => {
    const chat = startChat(t, CLAUDE, { ui: true, sameClient: true });
    for (const text of ["Start.", "Again."]) {
      await chat.say(text, [{ tool_calls: [{}] }], { needsApproval: true, withoutModel: true });
      await chat.say(undefined, DONE, { decide: true, withoutModel: true });
    }
    await chat.log();
    assert.equal(chat.keyframes(), 1);
  });

  test(`AI SDK ${version}: without the model, thinking lasts for its call, and no process is refused`, async (t) => {
    const chat = startChat(t, CLAUDE);
    for (const text of ["Start.", "Go on."]) await chat.say(text, TOOL_LOOP, { withoutModel: true });
    assert.deepEqual((await chat.log()).map(thinkingIn), [0, 1, 2, 0, 1, 2]);
  });

  test(`AI SDK ${version}: without the model, no frame erases a tool loop's reasoning`, async (t) => {
    const withoutModel = true;
    const forgetting = startChat(t, { provider: "openai-responses", model: "gpt-5.2" });
    await forgetting.say("Start.", TOOL_LOOP, { withoutModel, noSafePlace: "reasoning" });
    await forgetting.log();
    const gemini = startChat(t, { provider: "gemini", model: "gemini-3-pro" });
    await gemini.say("Start.", TOOL_LOOP, { withoutModel });
    await gemini.log();
  });

  for (const secret of [undefined, SECRET]) {
    test(`AI SDK ${version}, secret ${secret}: frames are unreadable, and another secret costs a keyframe`, async (t) => {
      const chat = startChat(t, CLAUDE, { sameClient: true });
      for (const text of ["Start.", "Go on."]) await chat.say(text, DONE, { options: { secret } });
      const [sealed] = /(?<="frames":")[^"]+/.exec(JSON.stringify(chat.thread.history));
      assert.doesNotMatch(Buffer.from(sealed.split(".").at(-1), "base64").toString(), /KERNEL|paper/);
      assert.deepEqual([chat.keyframes(), chat.warnings], [1, []]);
      await chat.say("Again.", DONE, { options: { secret: `another ${SECRET}` } });
      assert.equal(chat.keyframes(), 2);
      assert.match(chat.warnings[0], /same secret/);
      await chat.log();
    });
  }

  for (const secret of [undefined, SECRET]) {
    test(`AI SDK ${version}, secret ${secret}: a shared chat takes no state to another thread`, async (t) => {
      const options = { secret };
      const chat = startChat(t, CLAUDE, { ui: true, sameClient: true });
      await chat.say("Start.", TOOL_LOOP, { options });
      const shared = chat.thread.history;
      assert.doesNotMatch(JSON.stringify(shared), /KERNEL|paper/);
      // Without its version, a stamp looks like those that name no thread.
      for (const change of [(sealed) => sealed, (sealed) => sealed.split(".").at(-1)]) {
        chat.thread = { ...newThread(mock.newUrl(), { resume: true, ui: true }), history: shared };
        chat.changeStamps(change);
        await chat.say("Whose is this?", DONE, { options });
        const [{ frames }] = await chat.log();
        assert.equal(frames.length, 1);
      }
      assert.match(chat.warnings.join("\n"), /copied from another thread/);
    });
  }

  // An earlier release stored stamps so, if it had no secret.
  const unencrypted = (chat, change) => (sealed) =>
    btoa(JSON.stringify(change(new Sealer(chat.thread.url, SECRET).open(sealed))));

  test(`AI SDK ${version}: stamps that are not encrypted keep their frames, thinking and cache`, async (t) => {
    for (const [policy, allowSystem] of [[], ["checkpointed", true]]) {
      const chat = startChat(t, CLAUDE, { policy });
      await chat.say("Start.", TOOL_LOOP, { options: { secret: SECRET, allowSystem } });
      chat.changeStamps(unencrypted(chat, ({ id, frames }) => ({ id, frames })));
      await chat.say("Go on.", DONE, { options: { allowSystem } });
      const [before, last] = (await chat.log()).slice(-2);
      assert.deepEqual([thinkingIn(last), chat.keyframes()], [3, 1]);
      assert.ok(last.bill.read > before.bill.read);
    }
  });

  test(`AI SDK ${version}: a stamp that anyone could have written never gets the system role`, async (t) => {
    const chat = startChat(t, CLAUDE);
    const options = { secret: SECRET, allowSystem: true };
    await chat.say("Start.", DONE, { options });
    chat.changeStamps(unencrypted(chat, ({ id, frames }) => ({ id, frames: [{ ...frames[0], role: "system" }] })));
    await chat.say("Go on.", DONE, { options });
    assert.equal(count(/"role":"system"/g, (await chat.log()).at(-1).body), 0);
  });

  test(`AI SDK ${version}: a thread that moves to another provider leaves Claude's transient frames behind`, async (t) => {
    for (const next of [
      { provider: "openai-chat", model: "gpt-5.6" },
      { provider: "gemini", model: "gemini-3-pro" },
    ]) {
      const target = { ...CLAUDE };
      const chat = startChat(t, target, { policy: "checkpointed" });
      const options = { allowSystem: true };
      for (const text of ["Start.", "Go on.", "Again."]) await chat.say(text, DONE, { options });
      Object.assign(target, next);
      await chat.say("And now?", DONE, { options });
      const [before, last] = (await chat.log()).slice(-2);
      assert.ok(count(/clear_at/g, before.body) > 0);
      assert.ok(last.frames.length <= before.frames.length + 1 && !last.frames.includes(before.frames.at(-1)));
    }
  });

  test(`AI SDK ${version}: gpt-5.4 is asked to keep its reasoning in a tool loop`, async (t) => {
    const chat = startChat(t, { provider: "openai-responses", model: "gpt-5.4" });
    await chat.say("Start.", TOOL_LOOP);
    const contexts = (await chat.log()).map(({ body }) => body.reasoning?.context);
    assert.deepEqual(contexts, [undefined, "all_turns", "all_turns"]);
  });

  test(`AI SDK ${version}: truncation by the provider turns deltas to keyframes, and costs no reasoning`, async (t) => {
    const chat = startChat(t, { provider: "openai-responses", model: "gpt-5.6" });
    await chat.say("Start.", TOOL_LOOP);
    await chat.say("Go on.", TOOL_LOOP, { providerOptions: { openai: { truncation: "auto" } } });
    for (const { frames } of (await chat.log()).slice(3)) assert.match(frames.at(-1), /^KERNEL \(complete/);
  });

  test(`AI SDK ${version}: the caller's cache points on Bedrock count towards the four, and keep their order`, async (t) => {
    const chat = startChat(t, { provider: "bedrock", model: "us.anthropic.claude-sonnet-4-6" });
    const providerOptions = { bedrock: { cachePoint: { type: "default", ttl: "1h" } } };
    const points = [];
    for (const text of ["One.", "Two.", "Three.", "Four."]) {
      chat.thread.history.push({ role: "user", content: text, providerOptions });
      await chat.say(undefined, DONE);
      points.push(count(/cachePoint/g, (await chat.log()).at(-1).body));
    }
    assert.deepEqual(points, [3, 4, 4, 4]);
  });
}
