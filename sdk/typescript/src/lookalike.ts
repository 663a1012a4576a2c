// A look-alike is text that a model could take for a frame. The rule is in sdk/vectors.json.
import rule from "./gen/lookalike.json";

const MAX_DEPTH = 1000;
// Every look-alike has the word "kernel" in some form.
const SHORTEST_LOOKALIKE = "kernel".length;
const WORD = compile(rule.word);
const FRAME = compile(rule.frame.join("|"));
const PANES = compile(rule.panes);

function compile(expression: string): RegExp {
  const parts = Object.entries(rule.parts);
  const source = parts.reduceRight((text, [name, part]) => text.replaceAll(`<${name}>`, () => part), expression);
  return new RegExp(source, "u");
}

/**
 * Searches messages for look-alikes. For each position in the list it remembers the strings that had none.
 * A later search still visits every string, but need not read one that is equal to what stood there before.
 */
export class LookalikeSearch {
  readonly #cleanByPosition: (string[] | undefined)[] = [];
  #position = 0;
  #next = 0;

  /** Starts on a list of that many messages. */
  startList(length: number): void {
    this.#cleanByPosition.length = length;
  }

  startMessage(position: number): void {
    this.#position = position;
    this.#next = 0;
  }

  /** Searches every string in a value. A cycle counts as a find, since any doubt must give a keyframe. */
  finds(value: unknown, depth = 0): boolean {
    if (typeof value === "string") return this.#findsInText(value);
    if (typeof value !== "object" || value === null || ArrayBuffer.isView(value)) return false;
    if (depth > MAX_DEPTH) return true;
    if (Array.isArray(value)) {
      for (const member of value) if (this.finds(member, depth + 1)) return true;
      return false;
    }
    for (const key in value) if (this.finds((value as Record<string, unknown>)[key], depth + 1)) return true;
    return false;
  }

  #findsInText(text: string): boolean {
    if (text.length < SHORTEST_LOOKALIKE) return false;
    const clean = this.#cleanByPosition[this.#position];
    if (text !== clean?.[this.#next] && WORD.test(text) && FRAME.test(text)) return true;
    // An equal text is stored too: the next comparison is then of one string with itself, which is free.
    if (clean) clean[this.#next] = text;
    else this.#cleanByPosition[this.#position] = [text];
    this.#next++;
    return false;
  }
}

/** Returns what follows a frame's kernel block and panes, in which the server has quoted any look-alike. */
export function afterOwnText(frame: string): string {
  const blankLine = frame.indexOf("\n\n");
  return blankLine < 0 ? "" : frame.slice(blankLine).replace(PANES, "");
}
