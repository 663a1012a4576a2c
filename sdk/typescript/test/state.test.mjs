import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { runInNewContext } from "node:vm";

import Decimal from "decimal.js";
import { Client, InputError, kernel, NONE, RefusedError, UNKNOWN } from "kernelframe";

import { PATIENT_MS, Server } from "./server.mjs";

let server, client;
before(async () => {
  server = await Server.start();
  client = new Client(server.address, { timeoutMs: PATIENT_MS });
});
after(() => server.kill());

const shown = async (state) => (await client.keyframe(state)).text.split("\n").slice(1, -1);

class Position {
  symbol = "A";
  qty = 5;
  close() {}
}

test("native values arrive exactly", async () => {
  const cases = [
    [123456789012345678901234567890n, "123456789012345678901234567890"],
    [new Decimal("-0.1000000000000000000000001"), "-0.1000000000000000000000001"],
    [new Decimal(NaN), "UNKNOWN"],
    [0.1 + 0.2, "0.30000000000000004"],
    [new Date("2026-03-02T14:30:00.123Z"), "2026-03-02T14:30:00.123Z"],
    [new Date(NaN), "UNKNOWN"],
    [NaN, "UNKNOWN"],
    [undefined, "UNKNOWN"],
    [UNKNOWN, "UNKNOWN"],
    [NONE, "none"],
    [null, "null"],
    [-Infinity, "-Infinity"],
    [new Set(["b", 1n]), "[b,1]"],
    [new Map(), "none"],
    [Object.assign(new Array(3), [1]), "[1,UNKNOWN,UNKNOWN]"],
    [new Float64Array([1.5, NaN]), "[1.5,UNKNOWN]"],
    [
      new Float32Array([0.1, -4.83, 1 / 3, 16777216, NaN, Infinity]),
      "[0.1,-4.83,0.33333334,16777216,UNKNOWN,Infinity]",
    ],
    [{ toJSON: () => new Decimal("0.10000000000000000001") }, "0.10000000000000000001"],
    [Object(7n), "7"],
    [{ toJSON: () => [NaN, 2n] }, "[UNKNOWN,2]"],
    [runInNewContext("new Set([1, NaN])"), "[1,UNKNOWN]"],
  ];
  for (const [value, text] of cases) assert.deepEqual(await shown({ v: value }), [`v=${text}`]);
});

test("maps, instances and odd keys lose no field", async () => {
  assert.deepEqual(await shown({ v: new Position() }), ["v: qty=5 symbol=A"]);
  assert.deepEqual(
    await shown(
      new Map([
        [
          "v",
          new Map([
            [7n, NaN],
            ["__proto__", 1],
          ]),
        ],
      ]),
    ),
    ["v: 7=UNKNOWN __proto__=1"],
  );
  assert.deepEqual(await shown({ v: { ["__proto__"]: 1n, toJSON: 2 } }), ["v: __proto__=1 toJSON=2"]);
  assert.deepEqual(await shown(runInNewContext("({ v: { a: NaN }, w: {} })")), ["v: a=UNKNOWN", "w=none"]);
  assert.deepEqual(await shown('\uFEFF{"v": 1.50}\r\n'), ["v=1.50"]);
});

test("the caller's state is left as it was, and a shared object is no cycle", async () => {
  const shared = Object.freeze({ n: NaN, list: Object.freeze([1n]) });
  assert.deepEqual(await shown(Object.freeze({ a: shared, b: shared })), [
    "[list n]",
    "a [1] UNKNOWN",
    "b [1] UNKNOWN",
  ]);
});

test("what cannot be serialised is an error that names the place", async () => {
  const cyclic = { rows: [] };
  cyclic.rows.push({ owner: cyclic });
  const endless = () => ({ toJSON: endless });
  class Hidden {
    #secret = 1;
    reveal() {
      return this.#secret;
    }
  }
  const cases = [
    [{ orders: [{ onFill() {} }] }, "state.orders[0].onFill", /function/],
    [{ "BRK.B": Symbol("x") }, 'state."BRK.B"', /symbol/],
    [cyclic, "state.rows[0].owner", /cycle/],
    [{ a: endless() }, "state.a", /too deeply/],
    [{ a: Promise.resolve(1) }, "state.a", /Promise/],
    [{ a: new WeakMap() }, "state.a", /WeakMap/],
    [{ a: /x/ }, "state.a", /RegExp/],
    [{ a: new Error("x") }, "state.a", /Error/],
    [{ a: [1].values() }, "state.a", /built-in content/],
    [{ a: new Hidden() }, "state.a", /Hidden/],
    [{ a: new Map([[{}, 1]]) }, "state.a", /key/],
    [
      {
        a: new Map([
          [1, 1],
          ["1", 2],
        ]),
      },
      "state.a",
      /two keys/,
    ],
    [{ a: kernel({}) }, "state", /whole state/],
    [{ a: Object.assign(new Map([["A", 1]]), { total: 1 }) }, "state.a", /fields of its own/],
    ['{"a":"\ud83d"}', "state", /surrogate/],
    [undefined, "state", /object or an array/],
  ];
  for (const [state, place, message] of cases) {
    await assert.rejects(client.keyframe(state), { name: "InputError", place, message });
  }
});

test("the server's refusal is not retried, and names the place", async () => {
  const conversation = client.conversation({ keys: { orders: "id" } });
  const refusal = await conversation.frame({ orders: [{ id: 1 }, { id: 1 }] }, []).catch((error) => error);
  assert.ok(refusal instanceof RefusedError);
  assert.equal(refusal.code, "INVALID_ARGUMENT");
  assert.match(refusal.message, /orders/);
  await assert.rejects(conversation.frame({ big: "x".repeat(5 << 20) }, []), { code: "RESOURCE_EXHAUSTED" });
  assert.equal((await conversation.frame({ orders: [] }, [])).reason, "open");
});

test("an extra of the typed kernel keeps a field named __proto__", async () => {
  assert.match((await shown(kernel({ wake: { extra: { ["__proto__"]: "😀" } } })))[0], /__proto__=.?😀/);
});

test("a frame of over 4 MiB arrives", async () => {
  const frame = await client.keyframe({ a: 1 }, { panes: [{ body: "a\n".repeat(1_200_000) }] });
  assert.ok(frame.text.length > 4 << 20);
});

test("the typed kernel", async () => {
  const state = kernel({
    wake: { reason: "timer", deadline: new Date(0), severity: null },
    dataHealth: [{ id: "SPX", status: "live", staleS: NaN, twoSided: false }],
    positions: [],
    resting: [{ id: 7n, qty: 9007199254740993n, px: NONE, extra: { stop: new Decimal("4.85"), tif: undefined } }],
    budget: {
      remainingR: new Decimal("0.10000000000000000001"),
      limitR: new Decimal("1.5"),
      rUsd: Infinity,
      wakesLeft: 0,
    },
    owner: { acts: ["paused"], maxLossR: 10n ** 20n + 1n },
    engineLog: { fired: NONE },
  });
  assert.deepEqual(await shown(state), [
    "wake: deadline=1970-01-01T00:00:00.000Z reason=timer severity=UNKNOWN",
    "data-health (1 row):",
    " SPX: stale_s=UNKNOWN status=live two_sided=false",
    "positions=none",
    "resting (1 row):",
    " 7: instrument=UNKNOWN plan=UNKNOWN px=none qty=9007199254740993 side=UNKNOWN stop=4.85 tif=UNKNOWN",
    "budget: limit_R=1.5 r_usd=Infinity remaining_R=0.10000000000000000001 wakes_left=0",
    "owner: acts=[paused] flat_by=UNKNOWN max_loss_R=100000000000000000001 max_qty=UNKNOWN mode=UNKNOWN",
    "engine-log: cancelled=UNKNOWN clamped=UNKNOWN fired=none rejected=UNKNOWN",
    "claims=UNKNOWN",
  ]);
});

test("the typed kernel drops no field", () => {
  const cases = [
    [{ positions: [{ id: "A", stop: 1 }] }, "kernel.positions[0].stop"],
    [{ orders: [] }, "kernel.orders"],
    [{ wake: { reason: "\ud83d" } }, "kernel.wake.reason"],
    [{ wake: { extra: { notes: ["\ud83d"] } } }, "kernel.wake.extra"],
    [{ positions: { A: {} } }, "kernel.positions"],
    [{ budget: { limitR: "lots" } }, "kernel.budget.limitR"],
    [{ budget: { rUsd: NONE, extra: { r_usd: 1 } } }, "kernel.budget.r_usd"],
    [{ dataHealth: [{ id: "A", twoSided: 1 }] }, "kernel.dataHealth[0].twoSided"],
    [{ wake: { reason: {} } }, "kernel.wake.reason"],
    [{ wake: { extra: { f() {} } } }, "kernel.wake.extra.f"],
  ];
  for (const [sections, place] of cases) assert.throws(() => kernel(sections), { name: InputError.name, place });
});
