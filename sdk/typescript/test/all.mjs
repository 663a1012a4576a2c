// Runs every test file in one process, which loads the SDKs once and shares one server. Each file also runs alone.
import { readdirSync } from "node:fs";
import { test } from "node:test";

const files = readdirSync(new URL(".", import.meta.url)).filter((name) => name.endsWith(".test.mjs"));
const loading = Promise.all(files.map((name) => import(`./${name}`)));

// It also keeps the run from ending before the last file has added its tests.
test("every test file loads", () => loading);
