// The adapter, through the AI SDK's real providers to the strict mock.
import assert from "node:assert/strict";
import { test } from "node:test";

import { Sealer } from "../dist/vercel/stamp.js";
import { newAgent } from "./chat/agents.mjs";
import { AI_SDKS } from "./chat/ai-sdks.mjs";
import { SYSTEM } from "./chat/apis.mjs";
import { newThread, readSoundLog, takeTurn } from "./chat/thread.mjs";
import { mock, newClient } from "./common.mjs";

const CLAUDE = { provider: "anthropic", model: "claude-opus-5-5" };
const SECRET = "a secret of the test";
const DONE = [{ text: "Done." }];
const TOOL_LOOP = [{ tool_calls: [{}] }, { tool_calls: [{}] }, ...DONE].map((reply) => ({ ...reply, thinking: true }));

const count = (pattern, value) => JSON.stringify(value).match(pattern)?.length ?? 0;
const thinkingIn = ({ body }) => count(/"signature"/g, body);

const calls = (count) => ({ tool_calls: Array(count).fill({}) });
const thinks = (replies) => replies.map((reply) => ({ ...reply, thinking: true }));
// Long enough that a cache which stops short of a reply is seen.
const TEXT = { text_tokens: 150 };

/** One model for each way in which the adapter writes a prompt, or makes an edit. */
const TARGETS = [
  { ...CLAUDE, serverTool: "done", compacts: true },
  { ...CLAUDE, options: { allowSystem: true }, policy: "checkpointed" },
  { provider: "anthropic", model: "claude-sonnet-4-6", policy: "checkpointed" },
  { provider: "bedrock", model: "us.anthropic.claude-opus-5-5-v1:0" },
  { provider: "bedrock", model: "us.anthropic.claude-sonnet-4-6", policy: "checkpointed" },
  { provider: "gemini", model: "gemini-3.1-pro-preview" },
  { provider: "openai-responses", model: "gpt-5.6", serverTool: "web_search" },
  { provider: "openai-chat", model: "gpt-5.6", providerOptions: { openai: { reasoningEffort: "none" } }, plain: true },
  { provider: "openai-chat", model: "google/gemma-3-27b-it", plain: true },
  { provider: "openai-chat", model: "anthropic/claude-sonnet-4.6", mock: { host: "openrouter" }, plain: true },
  {
    provider: "openai-chat",
    model: "claude-sonnet-4-6",
    mock: { host: "litellm" },
    plain: true,
    policy: "checkpointed",
  },
];

/** Each turn has a new client, unless `sameClient`. */
function startChat(t, target, { version = "7", sameClient, ...settings } = {}) {
  const warnings = [];
  const another = () => newClient(t, { onWarning: (message) => warnings.push(message) });
  const client = another();
  const agent = newAgent(`AI SDK ${version}`, target);
  const chat = {
    warnings,
    thread: newThread(mock.newUrl(), settings),
    async say(say, replies, more) {
      chat.thread = await takeTurn(sameClient ? client : another(), agent, chat.thread, { say, replies, ...more });
    },
    client,
    log: () => readSoundLog(client, chat.thread),
    misses: () => count(/miss/g, chat.thread.frames),
    changeStamps(change) {
      const text = JSON.stringify(chat.thread.history);
      chat.thread.history = JSON.parse(text.replace(/(?<="frames":")[^"]+/g, change));
    },
  };
  return chat;
}

for (const version of Object.keys(AI_SDKS)) {
  for (const [i, { policy, serverTool, compacts, plain, ...target }] of TARGETS.entries()) {
    const ui = (i + Number(version)) % 2 === 0;
    const name = [target.provider, target.model, policy, ui ? "UI messages" : "model messages"].filter(Boolean);
    test(`AI SDK ${version}, ${name.join(", ")}: new clients keep the deltas, the thinking and the cache`, async (t) => {
      const chat = startChat(t, target, { version, policy, ui, serverTools: Boolean(serverTool) });
      const thought = plain ? (replies) => replies : thinks;
      await chat.say("Start.", thought([calls(3), TEXT]));
      await chat.say("Buy more.", thought([calls(2)]), { needsApproval: true });
      await chat.say(undefined, thought([TEXT]), { decide: true });
      await chat.say("Look it up.", [{ server_tool: serverTool, ...TEXT }]);
      await chat.say("Go on.", [TEXT]);
      const log = await chat.log();
      assert.deepEqual([chat.misses(), chat.warnings], [1, []]);
      if (!plain) assert.ok(count(/Thought \d+|"rs_\d+/g, log.at(-1).body) >= 4);
      for (const [i, { bill }] of log.slice(1).entries()) {
        if (chat.thread.frames[i + 1] === "planned") continue;
        assert.ok(log[i].bill.input - bill.read < 150, `request ${i + 1} read ${bill.read} of ${log[i].bill.input}`);
      }
      assert.doesNotMatch(
        JSON.stringify(chat.thread.history),
        /KERNEL|cache_control|cacheControl|cachePoint|Breakpoint/,
      );

      await chat.say(undefined, [TEXT], { regenerate: true });
      if (compacts) await chat.say("Go on.", [{ compaction: "It bought. ".repeat(500), ...TEXT }]);
      await chat.say("Summary: it bought.", [TEXT], { summary: !compacts });
      await chat.log();
      assert.equal(chat.misses(), 2);
    });
  }

  test(`AI SDK ${version}: a pending server tool stops a changed state, and not an unchanged one`, async (t) => {
    const replies = [{ server_tool: "pending", ...calls(1) }, TEXT];
    const chat = startChat(t, { provider: "anthropic", model: "claude-sonnet-4-6" }, { version, serverTools: true });
    await chat.say("Start.", DONE);
    await chat.say("Look it up.", replies, { still: true });
    await chat.log();
    await assert.rejects(chat.say("Again.", replies), { name: "NoSafePlaceError", reason: "server_tool" });
  });

  test(`AI SDK ${version}: replies are observed, so a chain of responses gets deltas and savings`, async (t) => {
    for (const ui of [false, true]) {
      const chat = startChat(t, { provider: "openai-responses", model: "gpt-5.6" }, { version, ui, sameClient: true });
      for (const text of ["Start.", "Go on.", "Again."]) await chat.say(text, DONE, { chained: true });
      const billed = (await chat.log()).reduce((sum, { bill }) => sum + bill.cost, 0);
      const savings = await chat.client.savings();
      assert.deepEqual([chat.misses(), savings.turns, Math.round(savings.billed)], [1, 3, Math.round(billed)]);
    }
  });

  test(`AI SDK ${version}: a gateway's own usage shows Claude behind an alias, and what it wrote`, async (t) => {
    for (const [model, host] of [
      ["main", "litellm"],
      ["anthropic/claude-sonnet-4.6", "openrouter"],
    ]) {
      const target = { provider: "openai-chat", model, mock: { host, aliases: { main: "claude-sonnet-4-6" } } };
      const chat = startChat(t, target, { version, sameClient: true, ui: version === "7" });
      for (const text of ["Start.", "Go on.", "Again."]) await chat.say(text, DONE);
      const log = await chat.log();
      assert.ok(log.at(-1).bill.read > 0);
      const billed = log.reduce((sum, { bill }) => sum + bill.cost, 0);
      assert.equal(Math.round((await chat.client.savings()).billed), Math.round(billed));
    }
  });

  test(`AI SDK ${version}: without the model, an approval costs no keyframe`, async (t) => {
    const chat = startChat(t, CLAUDE, { version, ui: true, sameClient: true });
    for (const text of ["Start.", "Again."]) {
      await chat.say(text, [{ tool_calls: [{}] }], { needsApproval: true, withoutModel: true });
      await chat.say(undefined, DONE, { decide: true, withoutModel: true });
    }
    await chat.log();
    assert.equal(chat.misses(), 1);
  });

  test(`AI SDK ${version}: gpt-5.4 is asked to keep its reasoning in a tool loop`, async (t) => {
    const chat = startChat(t, { provider: "openai-responses", model: "gpt-5.4" }, { version });
    await chat.say("Start.", TOOL_LOOP);
    const contexts = (await chat.log()).map(({ body }) => body.reasoning?.context);
    assert.deepEqual(contexts, [undefined, "all_turns", "all_turns"]);
  });

  test(`AI SDK ${version}: the caller's cache points on Bedrock count towards the four, and keep their order`, async (t) => {
    const chat = startChat(t, { provider: "bedrock", model: "us.anthropic.claude-sonnet-4-6" }, { version });
    const providerOptions = { bedrock: { cachePoint: { type: "default", ttl: "1h" } } };
    const points = [];
    for (const text of ["One.", "Two.", "Three.", "Four."]) {
      chat.thread.history.push({ role: "user", content: text, providerOptions });
      await chat.say(undefined, DONE);
      points.push(count(/cachePoint/g, (await chat.log()).at(-1).body));
    }
    assert.deepEqual([points[0], ...points.slice(2)], [3, 4, 4]);
  });
}

test("on Chat Completions, the legend ends the system prompt and counts as our cost", async (t) => {
  const chat = startChat(t, { provider: "openai-chat", model: "gpt-4.1" }, { sameClient: true });
  await chat.say("Start.", DONE);
  const [{ body }] = await chat.log();
  assert.deepEqual(body.messages[0], { role: "system", content: `${SYSTEM}\n\n${await chat.client.legend()}` });
  const { billed, baseline } = await chat.client.savings();
  assert.ok(billed - baseline > 250, `${billed} against ${baseline}`);
});

test("model names an alias, and markers can be turned off", async (t) => {
  const target = {
    provider: "openai-chat",
    model: "main",
    mock: { host: "litellm", aliases: { main: CLAUDE.model } },
  };
  const chat = startChat(t, target);
  for (const markers of [true, false]) await chat.say("Go on.", DONE, { options: { model: CLAUDE.model, markers } });
  assert.deepEqual(
    (await chat.log()).map(({ body }) => count(/cache_control/g, body) > 0),
    [true, false],
  );
});

test("a provider that cannot send Claude's markers is named", async (t) => {
  const target = { provider: "openai-chat", model: "claude-sonnet-4-6", mock: { host: "litellm" }, asOpenAi: true };
  const chat = startChat(t, target);
  await chat.say("Start.", DONE);
  assert.equal(count(/cache_control/g, (await chat.log())[0].body), 0);
  assert.match(chat.warnings.join(), /@ai-sdk\/openai-compatible/);
});

test("without resume, another client keeps the thinking and starts with a keyframe", async (t) => {
  const chat = startChat(t, CLAUDE, { resume: false });
  for (const text of ["Start.", "Go on."]) await chat.say(text, TOOL_LOOP);
  assert.deepEqual((await chat.log()).map(thinkingIn), [0, 1, 2, 3, 4, 5]);
  assert.equal(chat.misses(), 2);
});

test("thinking that is bound to a trimmed turn is left out, with a warning", async (t) => {
  const chat = startChat(t, CLAUDE);
  await chat.say("Start.", TOOL_LOOP);
  const trimmed = chat.thread.history.length;
  await chat.say("Go on.", TOOL_LOOP);
  chat.thread.history.splice(0, trimmed);
  await chat.say("After the cut.", TOOL_LOOP);
  assert.deepEqual((await chat.log()).slice(6).map(thinkingIn), [0, 1, 2]);
  assert.match(chat.warnings.join("\n"), /^.*thinking is left out.*$/);
});

test("without the model, thinking lasts for its call, and no process is refused", async (t) => {
  const chat = startChat(t, CLAUDE);
  for (const text of ["Start.", "Go on."]) await chat.say(text, TOOL_LOOP, { withoutModel: true });
  assert.deepEqual((await chat.log()).map(thinkingIn), [0, 1, 2, 0, 1, 2]);
});

for (const secret of [undefined, SECRET]) {
  test(`secret ${secret}: frames are unreadable, and another secret costs a keyframe`, async (t) => {
    const chat = startChat(t, CLAUDE, { sameClient: true });
    for (const text of ["Start.", "Go on."]) await chat.say(text, DONE, { options: { secret } });
    const [sealed] = /(?<="frames":")[^"]+/.exec(JSON.stringify(chat.thread.history));
    assert.doesNotMatch(Buffer.from(sealed.split(".").at(-1), "base64").toString(), /KERNEL|paper/);
    assert.deepEqual([chat.misses(), chat.warnings], [1, []]);
    await chat.say("Again.", DONE, { options: { secret: `another ${SECRET}` } });
    assert.equal(chat.misses(), 2);
    assert.match(chat.warnings[0], /same secret/);
    await chat.log();
  });
}

for (const secret of [undefined, SECRET]) {
  test(`secret ${secret}: a shared chat takes no state to another thread`, async (t) => {
    const options = { secret };
    const chat = startChat(t, CLAUDE, { ui: true, sameClient: true });
    await chat.say("Start.", TOOL_LOOP, { options });
    const shared = chat.thread.history;
    assert.doesNotMatch(JSON.stringify(shared), /KERNEL|paper/);
    // Without its version, a stamp looks like those that name no thread.
    for (const change of [(sealed) => sealed, (sealed) => sealed.split(".").at(-1)]) {
      chat.thread = { ...newThread(mock.newUrl(), { ui: true }), history: shared };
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

test("stamps that are not encrypted keep their frames, thinking and cache", async (t) => {
  for (const [policy, allowSystem] of [[], ["checkpointed", true]]) {
    const chat = startChat(t, CLAUDE, { policy });
    await chat.say("Start.", TOOL_LOOP, { options: { secret: SECRET, allowSystem } });
    chat.changeStamps(unencrypted(chat, ({ id, frames }) => ({ id, frames })));
    await chat.say("Go on.", DONE, { options: { allowSystem } });
    const [before, last] = (await chat.log()).slice(-2);
    assert.deepEqual([thinkingIn(last), chat.misses()], [3, 1]);
    assert.ok(last.bill.read > before.bill.read);
  }
});

test("where roles alternate, stamps that do not say so still work", async (t) => {
  const chat = startChat(t, { provider: "openai-chat", model: "google/gemma-3-27b-it" }, { policy: "conversation" });
  const options = { secret: SECRET };
  for (const text of ["Start.", "Go on."]) await chat.say(text, DONE, { options });
  chat.changeStamps(
    unencrypted(chat, ({ id, frames }) => ({
      id,
      frames: frames.map(({ role, text }) => ({ role, text, back: 0 })),
    })),
  );
  for (const text of ["Again.", "Once more."]) await chat.say(text, DONE, { options });
  await chat.log();
  assert.equal(chat.thread.frames.at(-1), "delta");
});

test("a stamp that anyone could have written never gets the system role", async (t) => {
  const chat = startChat(t, CLAUDE);
  const options = { secret: SECRET, allowSystem: true };
  await chat.say("Start.", DONE, { options });
  chat.changeStamps(unencrypted(chat, ({ id, frames }) => ({ id, frames: [{ ...frames[0], role: "system" }] })));
  await chat.say("Go on.", DONE, { options });
  assert.equal(count(/"role":"system"/g, (await chat.log()).at(-1).body), 0);
});

test("a thread that moves to another model leaves Claude's transient frames behind", async (t) => {
  for (const next of [
    { provider: "anthropic", model: "claude-sonnet-4-6" },
    { provider: "openai-chat", model: "google/gemma-3-27b-it" },
    { provider: "gemini", model: "gemini-3.1-pro-preview" },
  ]) {
    const target = { ...CLAUDE };
    const chat = startChat(t, target, { policy: "checkpointed", sameClient: true });
    const options = { allowSystem: true };
    for (const text of ["Start.", "Go on.", "Again."]) await chat.say(text, DONE, { options });
    Object.assign(target, next);
    await chat.say("And now?", DONE, { options });
    const [before, last] = (await chat.log()).slice(-2);
    assert.ok(count(/clear_at/g, before.body) > 0);
    assert.ok(last.frames.length <= before.frames.length + 1 && !last.frames.includes(before.frames.at(-1)));
  }
});

test("truncation by the provider turns deltas to keyframes, and costs no reasoning", async (t) => {
  const chat = startChat(t, { provider: "openai-responses", model: "gpt-5.6" });
  await chat.say("Start.", TOOL_LOOP);
  await chat.say("Go on.", TOOL_LOOP, { providerOptions: { openai: { truncation: "auto" } } });
  for (const { frames } of (await chat.log()).slice(3)) assert.match(frames.at(-1), /^KERNEL \(complete/);
});
