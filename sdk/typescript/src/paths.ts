// Names a place in the state for an error, as far as that shows nothing that a pattern hides.

/** The keys and indexes that lead to a value. */
export type Path = readonly (string | number)[];

/** Returns how many steps of a path lead to a hidden value, or Infinity if it passes through none. */
export type Hiding = (path: Path) => number;

const PATTERN_STEP = /"(?:[^"\\]|\\.)*"|[^.]+/gs;

/** Joins names into an anchor, quoting those that need it: `positions."BRK.B".qty`. */
export function anchor(...names: readonly (string | number | bigint)[]): string {
  return names
    .map(String)
    .map((name) => (/^[\w-]+$/.test(name) ? name : JSON.stringify(name)))
    .join(".");
}

export function describePlace(root: string, path: Path): string {
  return root + path.map((step) => (typeof step === "number" ? `[${step}]` : `.${anchor(step)}`)).join("");
}

/** Finds the first place on a path that one of the patterns of `omit` or `redact` may match. */
export function hiddenBy(patterns: readonly string[], path: Path): number {
  // Patterns call a state that is a list "items".
  const section = typeof path[0] === "number" ? ["items"] : [];
  const lengths = patterns.map((pattern) => shortestMatch(pattern.match(PATTERN_STEP) ?? [], [...section, ...path]));
  return Math.max(Math.min(...lengths) - section.length, 0);
}

/** The server alone knows the names of a list's rows, so any name may match an index. */
function shortestMatch(pattern: readonly string[], path: Path): number {
  // How many of the pattern's steps may have matched so far.
  let reached = new Set([0]);
  for (let length = 0; length <= path.length; length++) {
    const step = path[length];
    const next = new Set<number>();
    for (const count of reached) {
      const name = pattern[count];
      if (name === undefined) return length;
      if (name === "**") {
        reached.add(count + 1);
        next.add(count);
      } else if (name === "*" || typeof step === "number" || unquote(name) === step) next.add(count + 1);
    }
    reached = next;
  }
  return Infinity;
}

function unquote(name: string): unknown {
  try {
    return name.startsWith('"') ? JSON.parse(name) : name;
  } catch {
    // The server refuses such a pattern.
    return name;
  }
}
