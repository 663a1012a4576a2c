import assert from "node:assert/strict";
import { test } from "node:test";
import { inspect } from "node:util";
import { runInNewContext } from "node:vm";

import { kernel } from "kernelframe";
import ts from "typescript";

import { stateJson } from "../dist/state.js";
import { newClient } from "./common.mjs";

const SECRET = "hunter2";

class Account {
  user = "ann";
}

const withGetter = (Base) =>
  class extends Base {
    get apiKey() {
      return SECRET;
    }
  };

const PRIVATE_SOURCE = `(class Vault { user = "ann"; #key = "${SECRET}"; open() { return this.#key; } })`;
const compiled = ts.transpile(PRIVATE_SOURCE, { target: ts.ScriptTarget.ES2020 });

test("what JSON.stringify or the author hides is left out", async (t) => {
  const client = newClient(t);
  const shown = async (v) => (await client.keyframe({ v })).text;
  const masked = (Base) =>
    new (class extends withGetter(Base) {
      token = SECRET;
      toJSON() {
        return { user: "ann" };
      }
    })();
  const cases = [
    ...[Object, Map, Set, Error, Array, Float32Array].map((Base) => [masked(Base), { user: "ann" }]),
    [{ toJSON: (key) => (key === "v" ? "masked" : SECRET) }, "masked"],
    [Object.defineProperty({ user: "ann" }, "token", { value: SECRET }), { user: "ann" }],
    [Object.defineProperty(new Account(), "token", { value: SECRET }), { user: "ann" }],
    [
      { user: "ann", n: 1n, [Symbol("token")]: SECRET },
      { user: "ann", n: 1 },
    ],
    [Object.assign(new Account(), { _token: SECRET, [Symbol("token")]: SECRET }), { user: "ann" }],
    [Object.assign(new Map([["_a", 1]]), { _token: SECRET }), { _a: 1 }],
    [Object.assign([1n], { token: SECRET }), [1]],
  ];
  for (const [value, plain] of cases) assert.equal(await shown(value), await shown(plain));
});

test("a plain object's keys are data, whatever their names and wherever it was made", () => {
  const data = { _id: 1, _rev: 2 };
  const values = [
    data,
    Object.assign(Object.create(null), data),
    Object.assign(Object.create(Object.create(null)), data),
    runInNewContext("({ _id: 1, get _rev() { return 2; } })"),
  ];
  for (const value of values) assert.equal(stateJson(value), '{"_id":1,"_rev":2}');
});

test("where sending might leak and omitting might lose, the error names the place and the cure", () => {
  const Vault = runInNewContext(PRIVATE_SOURCE);
  class Masked extends Account {
    token = SECRET;
    [inspect.custom]() {
      return "Masked";
    }
  }
  const cases = [
    ...[Account, Map, Set, Array].map((Base) => [new (withGetter(Base))(), /getter apiKey/]),
    [new (class extends withGetter(Account) {})(), /getter apiKey/],
    [Object.defineProperty(new Account(), "apiKey", { get: () => SECRET }), /getter apiKey/],
    [new Vault(), /Vault has #private/],
    [new (class extends Vault {})(), /#private/],
    [new (runInNewContext(compiled))(), /#private/],
    [new Masked(), /inspect/],
    [Object.assign(Object.create({ token: SECRET }), { user: "ann" }), /inherited field token/],
    [Object.assign(new Account(), { _id: SECRET }), /_id/],
    [Object.assign(new (class {})(), { _token: SECRET }), /no public field/],
    [{ toJSON: () => ({ token: "***", toJSON: () => ({ token: SECRET }) }) }, /toJSON of its own/],
  ];
  for (const [value, message] of cases) {
    const refused = (place) => (error) => {
      assert.equal(error.place, place);
      assert.match(error.message, message);
      assert.match(error.message, /plain data/);
      return !error.message.includes(SECRET);
    };
    assert.throws(() => stateJson({ rows: [value] }, false), refused("state.rows[0]"));
    assert.throws(() => kernel({ wake: { extra: { value } } }), refused("kernel.wake.extra"));
  }
});

test("a lone surrogate in native state is sent as an escape, and other text as it is", () => {
  assert.equal(stateJson({ "\udc00": ["\ud83d", "é😀"] }), String.raw`{"\udc00":["\ud83d","é😀"]}`);
});
