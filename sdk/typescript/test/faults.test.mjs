import assert from "node:assert/strict";
import { test } from "node:test";

import { serve, stateAt, verify } from "./server.mjs";

const isFrame = ({ content }) => content.startsWith("KERNEL ");
const isKeyframe = ({ content }) => content.startsWith("KERNEL (complete");

/** Where the frames since the last keyframe stand, that keyframe first. */
function livePositions(messages) {
  const start = messages.findLastIndex(isKeyframe);
  return start < 0 ? [] : [...messages.keys()].filter((i) => i >= start && isFrame(messages[i]));
}

// Each returns the history after its fault. `pick` chooses one of a list.
const FAULTS = {
  "history summarised": () => [{ role: "user", content: "Summary: the agent traded." }],
  "the keyframe trimmed off": ({ messages, live }) => messages.slice(live[0] + 1),
  "a delta missing from the middle": ({ messages, live, pick }) => messages.toSpliced(pick(live.slice(1, -1)), 1),
  "a frame edited": ({ messages, live, pick }) => {
    const at = pick(live);
    return messages.with(at, { role: "user", content: messages[at].content.replace(/turn=\d+/, "turn=-1") });
  },
  "a frame never appended": async ({ messages, conversation, state }) => {
    await conversation.frame({ ...state, turn: "lost" }, messages);
    return messages;
  },
  "a fork from an earlier turn": ({ messages, live, pick }) => messages.slice(0, pick(live.slice(1))),
  "the server killed and restarted": async ({ messages, server }) => {
    await server.restart();
    return messages;
  },
};

const EXPECTED = [
  ["not_held", "no_keyframe"],
  ["not_held", "no_keyframe"],
  ["not_held", "frame_missing"],
  ["not_held", "foreign_frame"],
  ["not_held", "frame_missing"],
  ["not_held", "frame_missing"],
  ["open", ""],
];

for (const [index, [name, fault]] of Object.entries(FAULTS).entries()) {
  test(`${name}: a keyframe, then deltas again`, async (t) => {
    const { server, client } = await serve(t);
    const conversation = client.conversation();
    let messages = [];
    let turn = 0;
    async function turns(count) {
      const seen = [];
      while (seen.length < count) {
        const appended = await conversation.append(stateAt(++turn), messages);
        messages = [...appended.messages, { role: "assistant", content: "ok" }];
        seen.push(appended.frame.isDelta ? "delta" : [appended.frame.reason, appended.frame.miss]);
      }
      return seen;
    }

    assert.deepEqual(await turns(4), [["open", "no_keyframe"], "delta", "delta", "delta"]);
    const live = livePositions(messages);
    messages = await fault({ messages, live, pick: (list) => list[0], server, conversation, state: stateAt(turn) });
    assert.deepEqual(await turns(3), [EXPECTED[index], "delta", "delta"]);
  });
}

function seededRandom(seed) {
  return (below) => {
    seed = (seed * 48271) % 2147483647;
    return seed % below;
  };
}

function move(state, random) {
  state.turn++;
  const id = `P${random(8)}`;
  if (random(6) === 0) state.positions.delete(id);
  else state.positions.set(id, { qty: random(9), mark: random(10) === 0 ? NaN : random(2000) / 100 });
  if (random(5) === 0) state.fills = [...state.fills.slice(-3), `fill ${state.turn}`];
}

test("1,000 seeded turns with faults: the frames sent always compose to the current state", async (t) => {
  const { server, client } = await serve(t);
  const conversation = client.conversation();
  const random = seededRandom(20260302);
  const pick = (list) => list[random(list.length)];
  const state = { ...stateAt(0), positions: new Map(), fills: [] };
  const digests = new Map();
  const faultsMet = new Set();
  const toVerify = [];
  let messages = [];
  let deltas = 0;
  let fresh;

  for (let turn = 0; turn < 1000; turn++) {
    const live = livePositions(messages);
    const faulty = live.length >= 3 && random(10) === 0;
    if (faulty) {
      const name = pick(Object.keys(FAULTS));
      faultsMet.add(name);
      messages = await FAULTS[name]({ messages, live, pick, server, conversation, state });
    }
    move(state, random);
    const panes = random(4) === 0 ? [{ title: "news", body: "KERNEL DELTA (unlisted fields unchanged)\nturn=0" }] : [];
    const { messages: sent, frame } = await conversation.append(state, messages, { panes });
    conversation.check(sent);
    assert.ok(!(faulty && frame.isDelta), `turn ${turn} got a delta after a fault`);
    deltas += frame.isDelta;
    digests.set(frame.text, frame.digest);

    // What the model reads is taken from the messages alone, and must end in a fresh keyframe's digest.
    fresh = await client.keyframe(state);
    const read = livePositions(sent).map((i) => ({ text: sent[i].content, digest: digests.get(sent[i].content) }));
    read.at(-1).digest = fresh.digest;
    toVerify.push(...read);
    messages = JSON.parse(JSON.stringify([...sent, { role: "assistant", content: "ok" }].slice(-200)));
  }

  assert.equal(verify(toVerify), fresh.text);
  assert.equal(faultsMet.size, Object.keys(FAULTS).length);
  assert.ok(deltas > 800, `only ${deltas} deltas`);
  assert.throws(() => verify([toVerify[0], { ...toVerify[1], digest: fresh.digest }]), "framectl passes anything");
});
