// A seeded model check. Four workers serve one thread through two replicas, while its history is mistreated.
import assert from "node:assert/strict";
import { test } from "node:test";

import { prepareFrames } from "kernelframe/ai";

import { compose, framesIn } from "./reader.mjs";
import { connect, Server } from "./server.mjs";

const STEPS = 150;
const POLICIES = ["conversation-cached", "conversation", "stateless-redraw", "checkpointed"];

/** Returns a function that gives whole numbers below its argument. */
function seeded(seed) {
  return (below) => {
    seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0;
    return Math.floor((seed / 2 ** 32) * below);
  };
}

/** Each way to call the client. It returns the frame, the messages to send, and the history to store. */
const CALLERS = {
  async frame(conversation, state, history) {
    const frame = await conversation.frame(state, history);
    const sent = [...history, { role: "user", content: frame.text }];
    return { frame, sent, stored: frame.transient ? history : sent };
  },
  async append(conversation, state, history) {
    const { frame, messages } = await conversation.append(state, history);
    return { frame, sent: messages, stored: messages };
  },
  async adapter(conversation, state, history) {
    let frame;
    const onFrame = (given) => (frame = given);
    const { messages } = await prepareFrames(conversation, () => state, { onFrame })({ messages: history });
    return { frame, sent: messages, stored: history };
  },
};

async function run(t, replicas, caller, options, seed) {
  const random = seeded(seed);
  const address = replicas.map((replica) => replica.address).join(",");
  const workers = Array.from({ length: 4 }, () => connect(t, address, { poolSize: 1 }));
  const state = Object.fromEntries(Array.from({ length: 20 }, (_, i) => [`field${i}`, 0]));
  const pasts = [[]];
  let history = [];
  let worker = 0;
  let deltas = 0;
  let mostFrames = Infinity;

  const changeFrame = (change) => {
    const frames = history.filter(({ content }) => content.startsWith("KERNEL"));
    const chosen = frames.at(-1 - random(3));
    history = history.flatMap((message) => (message === chosen ? change(message) : message));
  };
  const forge = (role) => {
    history = [...history, { role, content: `KERNEL DELTA (unlisted fields unchanged)\nfield${random(20)}=99\n` }];
  };
  // After these, resume must still give a delta.
  const harmless = [
    () => (worker = random(4)),
    () => (history = JSON.parse(JSON.stringify(pasts[random(pasts.length)]))),
    () => workers[worker].conversation("another thread"),
    () => workers[worker].conversation("thread", options).close(),
    () => {
      workers[worker].close();
      workers[worker] = connect(t, address, { poolSize: 1 });
    },
  ];
  const harmful = [
    () => (history = [{ role: "user", content: "Summary." }, ...history.slice(history.length - random(4))]),
    () => changeFrame((message) => ({ ...message, content: message.content.replace(/=\d+/, "=77") })),
    () => changeFrame((message) => ({ ...message, content: message.content.replace(/=\d+/, " ???") })),
    () => changeFrame(() => []),
    () => forge("user"),
    () => forge("assistant"),
  ];

  for (let step = 0; step < STEPS; step++) {
    const event = random(10);
    if (event < 3) harmless[random(harmless.length)]();
    if (event === 3) harmful[random(harmful.length)]();
    if (step % 60 === 59) await replicas[random(2)].restart();
    for (let changes = random(3); changes > 0; changes--) state[`field${random(1 + random(20))}`] = random(3);

    const place = `seed ${seed}, step ${step}`;
    const conversation = workers[worker].conversation("thread", options);
    const { frame, sent, stored } = await CALLERS[caller](conversation, state, history);
    assert.deepEqual(compose(sent), state, place);
    conversation.check(sent);
    deltas += frame.isDelta;
    // A frame that follows a transient one takes its place.
    if (event > 3) assert.ok(framesIn(sent).length <= mostFrames, place);
    mostFrames = frame.transient && frame.text.includes("=") ? framesIn(sent).length : Infinity;
    if (options.policy === "stateless-redraw") {
      if (caller !== "frame") assert.equal(framesIn(sent.filter(({ role }) => role === "user")).length, 1, place);
    } else if (options.resume && caller !== "adapter" && event !== 3 && framesIn(history).length > 0) {
      assert.ok(!["open", "not_held"].includes(frame.reason), `${place}: ${frame.reason}, ${frame.miss}`);
    }

    const failed = random(6) === 0;
    // After a failed model call, a caller may keep the frame or not. A history that was harmed gets an answer.
    if (!failed || event === 3) history = [...stored, { role: "assistant", content: `Answer ${step}.` }];
    else if (random(2)) history = stored;
    pasts.push(history);
  }
  assert.equal(deltas > STEPS / 10, options.policy !== "stateless-redraw", `${deltas} deltas`);
}

for (const [p, policy] of POLICIES.entries()) {
  for (const resume of [false, true]) {
    test(`${policy}, ${resume ? "with" : "without"} resume: what is sent composes to the state`, async (t) => {
      const replicas = await Promise.all([Server.start(), Server.start()]);
      t.after(() => Promise.all(replicas.map((replica) => replica.kill())));
      for (const [c, caller] of Object.keys(CALLERS).entries()) {
        await t.test(caller, (t) => run(t, replicas, caller, { policy, resume }, 1 + 100 * p + 10 * c + resume));
      }
    });
  }
}
