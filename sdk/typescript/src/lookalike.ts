// A look-alike is text that a model could take for a frame. The rule is in sdk/vectors.json.
import rule from "./gen/lookalike.json";

const MAX_DEPTH = 1000;
const WORD = compile(rule.word);
const FRAME = compile(rule.frame.join("|"));
const PANES = compile(rule.panes);

function compile(expression: string): RegExp {
  const parts = Object.entries(rule.parts);
  const source = parts.reduceRight((text, [name, part]) => text.replaceAll(`<${name}>`, () => part), expression);
  return new RegExp(source, "u");
}

/** Searches every string in a value. A cycle counts as a find, since any doubt must give a keyframe. */
export function containsLookalike(value: unknown, depth = 0): boolean {
  if (typeof value === "string") return WORD.test(value) && FRAME.test(value);
  if (typeof value !== "object" || value === null || ArrayBuffer.isView(value)) return false;
  if (depth > MAX_DEPTH) return true;
  if (Array.isArray(value)) return value.some((member) => containsLookalike(member, depth + 1));
  for (const key in value) if (containsLookalike((value as Record<string, unknown>)[key], depth + 1)) return true;
  return false;
}

/** Returns what follows a frame's kernel block and panes, in which the server has quoted any look-alike. */
export function afterOwnText(frame: string): string {
  const blankLine = frame.indexOf("\n\n");
  return blankLine < 0 ? "" : frame.slice(blankLine).replace(PANES, "");
}
