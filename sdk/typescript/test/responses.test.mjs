import assert from "node:assert/strict";
import { test } from "node:test";
import { setImmediate } from "node:timers/promises";
import { promisify } from "node:util";

import { create, fromBinary, toBinary } from "@bufbuild/protobuf";
import * as grpc from "@grpc/grpc-js";

import * as pb from "../dist/gen/kernelframe/v1/frame_service_pb.js";
import { DELTA_LEAD, KEYFRAME_LEAD } from "../dist/holding.js";
import { connect, serve, stateAt } from "./server.mjs";

const GOOD = { seq: 1n, kind: pb.FrameKind.KEYFRAME, digest: "d", text: `${KEYFRAME_LEAD}\na=1\n`, tokens: {} };

/** A server that gives these responses, one to each request, on whichever stream it comes. */
async function scripted(t, responses) {
  const server = new grpc.Server();
  server.register(
    `/${pb.FrameService.typeName}/FrameStream`,
    (call) => call.on("data", () => call.write(responses.shift())),
    (response) => Buffer.from(toBinary(pb.FrameStreamResponseSchema, create(pb.FrameStreamResponseSchema, response))),
    (bytes) => fromBinary(pb.FrameStreamRequestSchema, bytes),
    "bidi",
  );
  const port = await promisify(server.bindAsync).call(server, "127.0.0.1:0", grpc.ServerCredentials.createInsecure());
  t.after(() => server.forceShutdown());
  return `127.0.0.1:${port}`;
}

const FAULTS = {
  "the wrong seq": { seq: 2n },
  "no digest": { digest: "" },
  "no lead line": { text: "a=1\n" },
  "more words on the lead line": { text: `${KEYFRAME_LEAD} or not\n` },
  "a delta's lead line on a keyframe": { text: `${DELTA_LEAD}\n` },
  "a delta that was not asked for": { kind: pb.FrameKind.DELTA, text: `${DELTA_LEAD}\n` },
};

for (const [name, fault] of Object.entries(FAULTS)) {
  test(`a response with ${name} is dropped, and a new stream is asked`, async (t) => {
    const client = connect(
      t,
      await scripted(t, [
        { ...GOOD, ...fault },
        { ...GOOD, detail: "second" },
      ]),
    );
    assert.equal((await client.keyframe({ a: 1 })).detail, "second");
  });
}

test("a response that is replayed does not answer the next request", async (t) => {
  const conversation = connect(t, await scripted(t, [GOOD, GOOD, { ...GOOD, detail: "third" }])).conversation();
  await conversation.frame({ a: 1 }, []);
  assert.equal((await conversation.frame({ a: 2 }, [])).detail, "third");
});

const CHANGES = {
  summarised: (messages) => messages.splice(0, messages.length, { role: "user", content: "Summary." }),
  "edited in place": (messages) => (messages[0].content = "Summary."),
};

for (const [name, change] of Object.entries(CHANGES)) {
  test(`messages that are ${name} during the wait never get a delta from their old transcript`, async (t) => {
    const { server, client } = await serve(t);
    const { messages } = await client.conversation().append(stateAt(1), []);
    let answer;
    await server.frozen(async () => {
      answer = client.conversation({ resume: true }).frame(stateAt(2), messages);
      await setImmediate();
      change(messages);
    });
    assert.equal((await answer).isDelta, false);
  });

  test(`messages that are ${name} during the wait never get a delta without its base`, async (t) => {
    const { server, client } = await serve(t);
    const conversation = client.conversation();
    async function changedDuring(call, messages) {
      let answer;
      await server.frozen(async () => {
        answer = conversation[call](stateAt(2), messages);
        await setImmediate();
        change(messages);
      });
      return answer;
    }

    const { messages } = await conversation.append(stateAt(1), []);
    const frame = await changedDuring("frame", messages);
    assert.deepEqual([frame.isDelta, frame.miss], [false, "no_keyframe"]);

    const appended = await changedDuring("append", [{ role: "user", content: frame.text }]);
    conversation.check(appended.messages);
    assert.ok((await conversation.frame(stateAt(4), appended.messages)).isDelta);
  });
}
