import { types } from "node:util";

import { InputError } from "./errors.js";
import { className, doubtAbout, doubtAboutFields, userPrototypes } from "./instances.js";

/** A value that could not be read. NaN, an invalid Date and `undefined` say the same. */
export const UNKNOWN = "UNKNOWN";
/** A value that is known to be empty. */
export const NONE = "none";

export type Json = string | number | boolean | null | Json[] | { [key: string]: Json };

/** A Date, a decimal type, or anything else that says how it is to be written. */
export interface Serialisable {
  toJSON(key?: string): unknown;
  isNaN?: () => unknown;
}

// Stops a toJSON or a getter that makes new objects for ever. The server's own limit is far lower.
const MAX_DEPTH = 1000;
const CURE = "pass plain data, or add a toJSON, with only what the model may see";

/** Joins names into an anchor, quoting those that need it: `positions."BRK.B".qty`. */
export function anchor(...names: readonly (string | number | bigint)[]): string {
  return names
    .map(String)
    .map((name) => (/^[\w-]+$/.test(name) ? name : JSON.stringify(name)))
    .join(".");
}

/** Refuses half of a character, which UTF-8 would silently turn into U+FFFD. */
export function wellFormed(text: string, place: string): string {
  if (!text.isWellFormed()) throw new InputError(place, "has a lone surrogate");
  return text;
}

/** Writes native data as the text of `state_json`. A string is taken to be that text already. */
export function stateJson(state: unknown): string {
  if (typeof state === "string") return wellFormed(state, "state").replace(/^\uFEFF/, "");
  const json = new Converter("state").value(state);
  if (typeof json !== "object" || json === null) throw new InputError("state", "must be an object or an array");
  return JSON.stringify(json);
}

/**
 * Makes data that JSON.stringify writes without loss. Exact numbers become strings, which a frame
 * shows as it shows numbers. Whatever is plain JSON already is shared, not copied.
 */
export class Converter {
  readonly #path: (string | number)[] = [];
  readonly #ancestors: object[] = [];
  /** Prototypes that hide nothing, so that a list of instances has its class examined once. */
  readonly #cleared = new Set<object>();

  /** @param root What errors call the whole value. */
  constructor(private readonly root: string) {}

  value(value: unknown): Json {
    if (value === null || typeof value === "string" || typeof value === "boolean") return value;
    if (value === undefined || Number.isNaN(value)) return UNKNOWN;
    if (typeof value === "number") return Number.isFinite(value) ? value : String(value);
    if (typeof value === "bigint") return value.toString();
    if (typeof value !== "object") throw this.#error(`a ${typeof value} cannot be serialised: ${CURE}`);
    if (this.#ancestors.includes(value)) throw this.#error("a cycle cannot be serialised");
    if (this.#ancestors.push(value) > MAX_DEPTH) throw this.#error("nested too deeply");
    const json = this.#object(value);
    this.#ancestors.pop();
    return json;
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
      const name = String(json);
      if (name in record) throw this.#error(`two keys are both written ${anchor(name)}`);
      record[name] = this.#member(name, member);
    }
    return record;
  }

  #refuseIf(doubt: string | undefined, value: object): void {
    if (doubt) throw this.#error(`an instance of ${className(value)} has ${doubt}: ${CURE}`);
  }

  #error(problem: string): InputError {
    const steps = this.#path.map((step) => (typeof step === "number" ? `[${step}]` : `.${anchor(step)}`));
    return new InputError(this.root + steps.join(""), problem);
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
