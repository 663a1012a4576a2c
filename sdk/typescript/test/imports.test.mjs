import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";

import ts from "typescript";

import { inRepository } from "./server.mjs";

const root = inRepository("sdk/typescript/src");

function importsOf(file) {
  const names = ts.preProcessFile(readFileSync(join(root, file), "utf8")).importedFiles.map(({ fileName }) => fileName);
  return names.filter((name) => name.startsWith(".")).map((name) => join(dirname(file), name.replace(/js$/, "ts")));
}

test("no import in the source leads back to its file, even one of types", () => {
  const cleared = new Set();
  function visit(file, path) {
    assert.ok(!path.includes(file), [...path, file].join(" -> "));
    if (!cleared.has(file)) for (const next of importsOf(file)) visit(next, [...path, file]);
    cleared.add(file);
  }
  for (const file of readdirSync(root, { recursive: true })) if (file.endsWith(".ts")) visit(file, []);
  assert.ok(importsOf("index.ts").includes("client.ts"));
});
