// Times a turn of the client beside a bare gRPC stub's round trip with the same state. The arms take
// turns, so that both meet the same machine.
import assert from "node:assert/strict";
import { once } from "node:events";
import { parseArgs } from "node:util";

import { create } from "@bufbuild/protobuf";
import * as grpc from "@grpc/grpc-js";
import { Client } from "kernelframe";

import { FrameStreamRequestSchema } from "../dist/gen/kernelframe/v1/frame_service_pb.js";
import { startCall } from "../dist/stream.js";
import { Server } from "../test/server.mjs";
import { median, readStates, stored, TALK } from "./traces.mjs";

const { values } = parseArgs({ options: { turns: { type: "string", default: "5000" } } });
const TURNS = Number(values.turns);
assert.ok(TURNS >= 100, "--turns must be 100 or more");

// A turn adds two messages, so a history of 20 has room for a keyframe and nine deltas. `talk` says
// where the other messages stand: the client has to read only those after the keyframe.
const CASES = [
  { trace: "day", turns: TURNS, length: 20, refreshAfter: 9, talk: "before" },
  { trace: "day", turns: TURNS, length: 2000, refreshAfter: 30, talk: "before" },
  { trace: "day", turns: TURNS, length: 2000, refreshAfter: 30, talk: "after" },
  { trace: "fund", turns: TURNS / 5, length: 20, refreshAfter: 9, talk: "before" },
  { trace: "fund", turns: TURNS / 5, length: 2000, refreshAfter: 30, talk: "before" },
];

const chatter = (i) =>
  stored({
    role: i % 2 ? "assistant" : "user",
    content: `${i}: ${TALK}`,
  });

function bareArm(address, { refreshAfter }) {
  const channel = new grpc.Client(address, grpc.credentials.createInsecure());
  const call = startCall(channel, new grpc.Metadata());
  let options = { refreshAfter };
  let answer;
  call.on("data", (response) => answer(response));
  return {
    async turn(state) {
      const start = performance.now();
      await new Promise((resolve) => {
        answer = resolve;
        call.write(
          create(FrameStreamRequestSchema, { state: { case: "stateJson", value: JSON.stringify(state) }, options }),
        );
      });
      options = undefined;
      return performance.now() - start;
    },
    async close() {
      await once(call.end(), "status");
      channel.close();
    },
  };
}

function clientArm(address, { length, refreshAfter, talk }) {
  const client = new Client(address);
  const conversation = client.conversation({ refreshAfter });
  const others = Array.from({ length }, (_, i) => chatter(i));
  let sinceKeyframe = [];
  return {
    async turn(state) {
      const padding = others.slice(sinceKeyframe.length);
      const messages = talk === "before" ? padding.concat(sinceKeyframe) : sinceKeyframe.concat(padding);
      const start = performance.now();
      const { frame } = await conversation.append(state, messages);
      const elapsed = performance.now() - start;
      assert.ok(frame.seq === 1 || !frame.miss, "the history must hold every frame");
      if (!frame.isDelta) sinceKeyframe = [];
      sinceKeyframe.push(stored({ role: "user", content: frame.text }), others[1]);
      return elapsed;
    },
    close: () => client.close(),
  };
}

async function measure(address, setup) {
  const states = readStates(setup.trace);
  const arms = [bareArm(address, setup), clientArm(address, setup)];
  const times = [[], []];
  const warmUp = Math.ceil(setup.turns / 5);
  for (let turn = 0; turn < warmUp + setup.turns; turn++) {
    // Whichever goes second finds the state in the caches, so they swap.
    for (const arm of turn % 2 ? [0, 1] : [1, 0]) {
      const elapsed = await arms[arm].turn(states[turn % states.length]);
      if (turn >= warmUp) times[arm].push(elapsed * 1000);
    }
  }
  for (const arm of arms) await arm.close();
  const [bare, client] = times.map((list) => ({
    median: median(list),
    mean: list.reduce((sum, time) => sum + time) / list.length,
  }));
  return [
    `${setup.trace} (${(JSON.stringify(states[0]).length / 1000).toFixed(1)} kB)`,
    setup.talk === "after" ? `${setup.length}, all since the keyframe` : setup.length,
    bare.median.toFixed(0),
    client.median.toFixed(0),
    (client.median - bare.median).toFixed(0),
    (client.median / bare.median).toFixed(2),
    (client.mean / bare.mean).toFixed(2),
  ];
}

const server = await Server.start();
try {
  console.log(
    "| State | Messages | Bare stub, µs | append, µs | Added, µs | Ratio of medians | Ratio of means |\n|---|---|---|---|---|---|---|",
  );
  for (const setup of CASES) console.log(`| ${(await measure(server.address, setup)).join(" | ")} |`);
} finally {
  await server.kill();
}
