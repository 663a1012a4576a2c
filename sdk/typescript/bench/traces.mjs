import { readFileSync } from "node:fs";

import { inRepository } from "../test/server.mjs";

export function readStates(trace) {
  const lines = readFileSync(inRepository(`examples/traces/${trace}.jsonl`), "utf8");
  return lines
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
}

/** Copies through JSON, as a store does, so that no text is compared by its address alone. */
export const stored = (value) => JSON.parse(JSON.stringify(value));

export const median = (times) => times.toSorted((a, b) => a - b)[times.length >> 1];

export const TALK = "The position stays within its limits. ".repeat(5);

/** Returns a function that gives the states in turn, for ever. */
export function cycle(states) {
  let wake = 0;
  return () => states[wake++ % states.length];
}
