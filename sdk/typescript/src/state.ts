import { randomUUID } from "node:crypto";
import { types } from "node:util";

import { InputError } from "./errors.js";
import { className, doubtAbout, doubtAboutFields, userPrototypes } from "./instances.js";

/** A value that could not be read. NaN, an invalid Date and `undefined` say the same. */
export const UNKNOWN = "UNKNOWN";
/** The typed kernel's word for "known to be empty". In JSON state it is only a string: use `[]` or `{}` there. */
export const NONE = "none";

export type Json = string | number | boolean | null | Json[] | { [key: string]: Json };

/** A Date, a decimal type, or anything else that says how it is to be written. */
export interface Serialisable {
  toJSON(key?: string): unknown;
  isNaN?: () => unknown;
}

/** The server's limit, in objects and arrays inside one another, the state included. */
export const MAX_DEPTH = 512;
// Stops a toJSON that makes new objects for ever.
const MAX_ANCESTORS = 3 * MAX_DEPTH;
// Of the way to a value that is too deep.
const STEPS_SHOWN = 8;
const JSON_NUMBER = /^-?(0|[1-9]\d*)(\.\d+)?(e[+-]?\d+)?$/i;
// Node 20 has no JSON.rawJSON. So a number that no double holds passes through JSON.stringify as a string
// with this mark, and then loses its quotes. The mark is random and never sent, so no state can have it.
const NUMBER_MARK = randomUUID();
const MARKED_NUMBER = new RegExp(`"${NUMBER_MARK}([^"]*)"`, "g");
const CURE = "pass plain data, or add a toJSON, with only what the model may see";

/** Writes half of a character as its JSON escape, since UTF-8 would silently turn it into U+FFFD. */
export function escapeSurrogates(text: string): string {
  return text.isWellFormed() ? text : text.replace(/\p{Surrogate}/gu, (half) => JSON.stringify(half).slice(1, -1));
}

/** Joins names into an anchor, quoting those that need it: `positions."BRK.B".qty`. */
export function anchor(...names: readonly (string | number | bigint)[]): string {
  return names.map((name) => (/^[\w-]+$/.test(String(name)) ? name : JSON.stringify(String(name)))).join(".");
}

/**
 * Writes native data as the text of `state_json`. A string is taken to be that text already.
 * @param hides Some of the state is omitted or redacted, so a key beneath the top level may be a secret.
 */
export function stateJson(state: unknown, hides: boolean): string {
  if (typeof state === "string") return escapeSurrogates(state).replace(/^\uFEFF/, "");
  const json = new Converter("state", () => (hides ? 1 : Infinity), NUMBER_MARK).value(state);
  if (typeof json !== "object" || json === null) throw new InputError("state", "must be an object or an array");
  return JSON.stringify(json).replace(MARKED_NUMBER, "$1");
}

/**
 * Makes data that JSON.stringify writes without loss. A number that no double holds becomes
 * a string of its digits. Whatever is plain JSON already is shared, not copied.
 */
export class Converter {
  readonly #path: (string | number)[] = [];
  readonly #ancestors: object[] = [];
  /** Prototypes that hide nothing, so that a list of instances has its class examined once. */
  readonly #cleared = new Set<object>();

  /**
   * @param root What errors call the whole value.
   * @param stepsShown Says where an error's path must stop, since the keys beneath may be secrets.
   * @param numberMark What to put before the digits of a number that no double holds.
   */
  constructor(
    private readonly root: string,
    private readonly stepsShown: (path: readonly (string | number)[]) => number,
    private readonly numberMark = "",
  ) {}

  value(value: unknown): Json {
    if (value === null || typeof value === "string" || typeof value === "boolean") return value;
    if (value === undefined || Number.isNaN(value)) return UNKNOWN;
    if (typeof value === "number") return Number.isFinite(value) ? value : String(value);
    if (typeof value === "bigint") return this.#number(value.toString());
    if (typeof value !== "object") throw this.#error(`a ${typeof value} cannot be serialised: ${CURE}`);
    if (this.#ancestors.includes(value)) throw this.#error("a cycle cannot be serialised");
    if (this.#ancestors.push(value) > MAX_ANCESTORS || this.#path.length > MAX_DEPTH) throw this.#tooDeep();
    const json = this.#object(value);
    // Only now is it known whether the value is a level of its own, or a scalar such as a date.
    if (this.#path.length >= MAX_DEPTH && typeof json === "object" && json !== null) throw this.#tooDeep();
    this.#ancestors.pop();
    return json;
  }

  #number(digits: string): Json {
    return String(Number(digits)) === digits ? Number(digits) : this.numberMark + digits;
  }

  #member(step: string | number, value: unknown): Json {
    if (typeof value === "string" || Number.isFinite(value)) return value as Json;
    this.#path.push(step);
    const json = this.value(value);
    this.#path.pop();
    return json;
  }

  #object(value: object): Json {
    if (hasToJSON(value)) return this.#serialised(value);
    const prototype = Reflect.getPrototypeOf(value);
    if (prototype === Array.prototype && Array.isArray(value)) return this.#list(value);
    if (prototype === Object.prototype) return this.#record(value as Record<string, unknown>);
    return this.#instance(value);
  }

  #serialised(value: Serialisable): Json {
    if (types.isDate(value) && Number.isNaN(value.getTime())) return UNKNOWN;
    if (typeof value.isNaN === "function" && value.isNaN() === true) return UNKNOWN;
    const result = value.toJSON(String(this.#path.at(-1) ?? ""));
    // Decimal types write themselves as text. They all have toFixed, which an id or a version does not.
    if (typeof result === "string" && "toFixed" in value && JSON_NUMBER.test(result)) return this.#number(result);
    const json = this.value(result);
    // JSON.stringify would not call a second toJSON, which could show fields that the first one masked.
    if (hasToJSON(result) && typeof json === "object") {
      throw this.#error("toJSON returned an object with a toJSON of its own: return plain data");
    }
    return json;
  }

  #list(list: readonly unknown[]): Json {
    let copy: unknown[] | undefined;
    for (let i = 0; i < list.length; i++) {
      const member = list[i];
      const json = this.#member(i, member);
      if (json !== member) (copy ??= Array.from(list))[i] = json;
    }
    return (copy ?? list) as Json;
  }

  #record(record: Record<string, unknown>): Json {
    let copy: Record<string, unknown> | undefined;
    for (const key of Object.keys(record)) {
      const member = record[key];
      const json = this.#member(key, member);
      if (json !== member) (copy ??= { ...record })[key] = json;
    }
    return (copy ?? record) as Json;
  }

  /** Converts a built-in collection, an instance of a class, or plain data from another realm, such as a test runner's. */
  #instance(value: object): Json {
    const prototypes = userPrototypes(value);
    for (const prototype of prototypes) {
      if (!this.#cleared.has(prototype)) this.#refuseIf(doubtAbout(prototype), value);
      this.#cleared.add(prototype);
    }
    if (Array.isArray(value)) return this.#list(value);
    if (types.isFloat32Array(value)) return this.#list(Array.from(value, shortestFloat32));
    if (types.isTypedArray(value)) return this.#list(Array.from<unknown>(value));
    if (types.isBoxedPrimitive(value)) return this.value(value.valueOf());
    const fields = Object.entries(value).filter(([name]) => !name.startsWith("_"));
    if (types.isMap(value) || types.isSet(value)) {
      if (fields.length > 0) this.#refuseIf("fields of its own beside its members", value);
      return types.isMap(value) ? this.#entries(value) : this.#list([...value]);
    }
    // Such as Promise, RegExp and Error.
    if (Object.prototype.toString.call(value) !== "[object Object]") this.#refuseIf("built-in content", value);
    // Plain data has no prototype, or a single one.
    if (!Reflect.getPrototypeOf(Reflect.getPrototypeOf(value) ?? value)) return this.#record({ ...value });
    this.#refuseIf(doubtAboutFields(value) ?? (fields.length === 0 ? "no public field" : undefined), value);
    return this.#entries(fields);
  }

  #entries(entries: Iterable<readonly [unknown, unknown]>): Json {
    const record = Object.create(null) as Record<string, Json>;
    for (const [key, member] of entries) {
      const json = this.value(key);
      if (key === undefined || typeof json === "object")
        throw this.#error("a key must be a string, number, boolean or date");
      const name = String(json).replace(NUMBER_MARK, "");
      if (name in record) {
        const hidden = this.stepsShown([...this.#path, name]) <= this.#path.length;
        throw this.#error(`two keys are both written ${hidden ? "the same" : anchor(name)}`);
      }
      record[name] = this.#member(name, member);
    }
    return record;
  }

  #refuseIf(doubt: string | undefined, value: object): void {
    if (doubt) throw this.#error(`an instance of ${className(value)} has ${doubt}: ${CURE}`);
  }

  #tooDeep(): InputError {
    this.#path.splice(STEPS_SHOWN);
    return this.#error(`nested too deeply: the limit is ${MAX_DEPTH} levels`);
  }

  #error(problem: string): InputError {
    const shown = this.#path.slice(0, this.stepsShown(this.#path));
    const place =
      this.root + shown.map((step) => (typeof step === "number" ? `[${step}]` : `.${anchor(step)}`)).join("");
    return new InputError(place, shown.length < this.#path.length ? `beneath it, ${problem}` : problem);
  }
}

function hasToJSON(value: unknown): value is Serialisable {
  return typeof (value as Partial<Serialisable> | null | undefined)?.toJSON === "function";
}

/** Returns 0.1, not 0.10000000149011612, for the float32 nearest to 0.1. Nine digits always suffice. */
function shortestFloat32(value: number): number {
  for (let digits = 1; digits <= 9; digits++) {
    const rounded = Number(value.toPrecision(digits));
    if (Math.fround(rounded) === value) return rounded;
  }
  return value;
}
