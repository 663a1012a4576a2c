import assert from "node:assert/strict";
import { test } from "node:test";
import { runInNewContext } from "node:vm";

import Decimal from "decimal.js";
import { anchor, Client, InputError, kernel, NONE, RefusedError, UNKNOWN } from "kernelframe";

import { server } from "./common.mjs";
import { PATIENT_MS } from "./server.mjs";

const client = new Client(server.address, { timeoutMs: PATIENT_MS });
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
    [NONE, '"none"'],
    [[8080n, "8080", { toJSON: () => "8080" }, new Decimal(8080)], '[8080,"8080","8080",8080]'],
    [new Decimal("1.00000000000000000001e-40"), "1.00000000000000000001e-40"],
    [null, "null"],
    [-Infinity, '"-Infinity"'],
    [new Set(["b", 1n]), "[b,1]"],
    [new Map(), "{}"],
    [Object.assign(new Array(3), [1]), "[1,UNKNOWN,UNKNOWN]"],
    [new Float64Array([1.5, NaN]), "[1.5,UNKNOWN]"],
    [
      new Float32Array([0.1, -4.83, 1 / 3, 16777216, NaN, Infinity]),
      '[0.1,-4.83,0.33333334,16777216,UNKNOWN,"Infinity"]',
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
  assert.deepEqual(await shown(runInNewContext("({ v: { a: NaN }, w: {} })")), ["v: a=UNKNOWN", "w={}"]);
  assert.deepEqual(await shown('\uFEFF{"v": 1.50}\r\n'), ["v=1.50"]);
});

test("the caller's state is left as it was, and a shared object is no cycle", async () => {
  const shared = Object.freeze({ n: NaN, list: Object.freeze([1n]) });
  assert.deepEqual(await shown(Object.freeze({ a: shared, b: shared })), [
    "[key list n]",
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

test("a big integer as a key keeps its digits", async () => {
  assert.deepEqual(
    await shown({ v: new Map([[2n ** 64n, 2n ** 64n]]) }),
    await shown('{"v":{"18446744073709551616":18446744073709551616}}'),
  );
});

test("a frame says its format", async () => {
  assert.equal((await client.keyframe({})).formatVersion, 3);
});

test("half a character arrives as its escape", async () => {
  const expected = [String.raw`"a\udce9"="😀\ud83d"`];
  assert.deepEqual(await shown({ "a\udce9": "😀\ud83d" }), expected);
  assert.deepEqual(await shown('{"a\udce9":"😀\ud83d"}'), expected);

  const panes = [{ title: "\ud83d", body: "see 😀\ud83d", restates: [anchor("a\udce9"), '"\ud83d"'] }];
  const [title, ...lines] = (await client.keyframe({ "a\udce9": 42, "\ud83d": 43 }, { panes })).text
    .split("\n")
    .slice(4, -1);
  assert.match(title, /^PANE .*\\ud83d/);
  assert.deepEqual(lines, [String.raw`> see 😀\ud83d`, String.raw`  "a\udce9" 42`, String.raw`  "\ud83d" 43`]);

  const typed = (half) => kernel({ wake: { reason: half, extra: { [half]: [half] } }, owner: { acts: [half] } });
  assert.deepEqual(await shown(typed("\ud83d")), await shown(typed("\\ud83d")));
});

test("nesting up to the server's limit", async () => {
  const nest = (levels, wrap, leaf) => Array.from({ length: levels }).reduce((inner) => wrap(inner), leaf);
  const expected = await shown('{"v":'.repeat(512) + "18446744073709551616" + "}".repeat(512));
  for (const wrap of [(v) => ({ v }), (v) => new Map([["v", v]]), (v) => ({ toJSON: () => ({ v }) })]) {
    assert.deepEqual(await shown(nest(512, wrap, new Decimal("18446744073709551616"))), expected);
    for (const levels of [513, 50_000]) {
      await assert.rejects(shown(nest(levels, wrap, 1)), { place: "state.v.v.v.v.v.v.v.v", message: /512 levels/ });
    }
  }
  const extra = nest(509, (v) => ({ v }), { last: 42 });
  assert.match((await shown(kernel({ wake: { extra } }))).join("\n"), /last=42/);
});

test("a frame of over 4 MiB arrives", async () => {
  const frame = await client.keyframe({ a: 1 }, { panes: [{ body: "a\n".repeat(1_200_000) }] });
  assert.ok(frame.text.length > 4 << 20);
});

test("an anchor quotes the names that need it", () => {
  assert.equal(anchor("data-health", 0, "remaining_R"), "data-health.0.remaining_R");
  assert.equal(anchor("BRK.B", "", "*", 'a "b"\n', "цена"), String.raw`"BRK.B".""."*"."a \"b\"\n"."цена"`);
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
    ' 7: instrument=UNKNOWN plan=UNKNOWN px=none qty="9007199254740993" side=UNKNOWN stop=4.85 tif=UNKNOWN',
    'budget: limit_R=1.5 r_usd="Infinity" remaining_R="0.10000000000000000001" wakes_left=0',
    'owner: acts=[paused] flat_by=UNKNOWN max_loss_R="100000000000000000001" max_qty=UNKNOWN mode=UNKNOWN',
    "engine-log: cancelled=UNKNOWN clamped=UNKNOWN fired=none rejected=UNKNOWN",
    "claims=UNKNOWN",
  ]);
});

test("the typed kernel drops no field", () => {
  const cases = [
    [{ positions: [{ id: "A", stop: 1 }] }, "kernel.positions[0].stop"],
    [{ orders: [] }, "kernel.orders"],
    [{ wake: { extra: { "\ud83d": 1, "\\ud83d": 2 } } }, "kernel.wake.extra"],
    [{ positions: { A: {} } }, "kernel.positions"],
    [{ budget: { limitR: "lots" } }, "kernel.budget.limitR"],
    [{ budget: { rUsd: NONE, extra: { r_usd: 1 } } }, "kernel.budget.r_usd"],
    [{ dataHealth: [{ id: "A", twoSided: 1 }] }, "kernel.dataHealth[0].twoSided"],
    [{ wake: { reason: {} } }, "kernel.wake.reason"],
    [{ wake: { extra: { f() {} } } }, "kernel.wake.extra"],
  ];
  for (const [sections, place] of cases) assert.throws(() => kernel(sections), { name: InputError.name, place });
});
