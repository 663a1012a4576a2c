import { types } from "node:util";

import { InputError } from "./errors.js";

/** A value that could not be read. NaN, an invalid Date and `undefined` say the same. */
export const UNKNOWN = "UNKNOWN";
/** A value that is known to be empty. */
export const NONE = "none";

export type Json = string | number | boolean | null | Json[] | { [key: string]: Json };
type Step = string | number;

// Far past the server's limit. It stops a toJSON or a getter that makes new objects for ever.
const MAX_DEPTH = 1000;

/** Joins names into an anchor, quoting those that need it: `positions."BRK.B".qty`. */
export function anchor(...names: readonly (string | number | bigint)[]): string {
  return names
    .map(String)
    .map((name) => (/^[\w-]+$/.test(name) ? name : JSON.stringify(name)))
    .join(".");
}

/** Refuses half of a character, which UTF-8 would silently turn into U+FFFD. */
export function wellFormed(text: string, place: string): string {
  if (/\p{Surrogate}/u.test(text)) throw new InputError(place, "has a lone surrogate");
  return text;
}

/** Writes native data as the text of `state_json`. A string is taken to be that text already. */
export function stateJson(state: unknown): string {
  if (typeof state === "string") return wellFormed(state, "state").replace(/^\uFEFF/, "");
  const json = toJson(state, "state");
  if (typeof json !== "object" || json === null) throw new InputError("state", "must be an object or an array");
  return JSON.stringify(json);
}

/**
 * Returns data that JSON.stringify writes without loss. Exact numbers become strings, which a frame
 * shows as it shows numbers. Whatever is plain JSON already is shared, not copied.
 */
export function toJson(value: unknown, place: string): Json {
  return new Converter(place).value(value);
}

class Converter {
  readonly #path: Step[] = [];
  readonly #ancestors: object[] = [];

  constructor(private readonly root: string) {}

  value(value: unknown): Json {
    switch (typeof value) {
      case "string":
      case "boolean":
        return value;
      case "number":
        if (Number.isFinite(value)) return value;
        return Number.isNaN(value) ? UNKNOWN : String(value);
      case "bigint":
        return value.toString();
      case "undefined":
        return UNKNOWN;
      case "object":
        return value === null ? null : this.#guarded(value);
      default:
        throw this.#error(`a ${typeof value} cannot be serialised`);
    }
  }

  #member(step: Step, value: unknown): Json {
    if (typeof value === "string" || Number.isFinite(value)) return value as Json;
    this.#path.push(step);
    const json = this.value(value);
    this.#path.pop();
    return json;
  }

  #guarded(value: object): Json {
    if (this.#ancestors.includes(value)) throw this.#error("a cycle cannot be serialised");
    if (this.#ancestors.push(value) > MAX_DEPTH) throw this.#error("nested too deeply");
    const json = this.#object(value);
    this.#ancestors.pop();
    return json;
  }

  #object(value: object): Json {
    const { toJSON, isNaN } = value as { toJSON?: unknown; isNaN?: unknown };
    if (typeof toJSON === "function") {
      const unreadable = types.isDate(value)
        ? Number.isNaN(value.getTime())
        : typeof isNaN === "function" && isNaN.call(value) === true;
      return unreadable ? UNKNOWN : this.value(toJSON.call(value));
    }
    if (Array.isArray(value)) return this.#list(value);
    const prototype = Object.getPrototypeOf(value) as object | null;
    if (prototype === Object.prototype || prototype === null) return this.#record(value as Record<string, unknown>);
    if ((types.isMap(value) || types.isSet(value)) && Object.keys(value).length > 0) {
      throw this.#error("a Map or Set with fields of its own cannot be serialised: convert it, or give it a toJSON");
    }
    if (types.isMap(value)) return this.#entries(value);
    if (types.isSet(value) || types.isTypedArray(value)) return this.#list(Array.from<unknown>(value));
    if (types.isBoxedPrimitive(value)) return this.value(value.valueOf());
    return this.#instance(value);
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
    this.#refuseSymbolKeys(record);
    let copy: Record<string, unknown> | undefined;
    for (const key in record) {
      const member = record[key];
      const json = this.#member(key, member);
      if (json !== member) (copy ??= { ...record })[key] = json;
    }
    return (copy ?? record) as Json;
  }

  /** An instance gives its fields and its class's getters, which is how private fields are published. */
  #instance(instance: object): Json {
    const owners = prototypesOf(instance);
    const names = new Set([...Object.keys(instance), ...owners.flatMap(dataNames)]);
    // Built-in types such as Promise, RegExp and Error keep their content where no field shows it.
    const builtIn = Object.prototype.toString.call(instance) !== "[object Object]";
    if (builtIn || (owners.length > 0 && names.size === 0)) {
      throw this.#error(
        `an instance of ${instance.constructor.name} cannot be serialised: convert it, or give it a toJSON`,
      );
    }
    this.#refuseSymbolKeys(instance);
    return this.#entries(Array.from(names, (name) => [name, Reflect.get(instance, name)]));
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

  #refuseSymbolKeys(value: object): void {
    for (const key of Object.getOwnPropertySymbols(value)) {
      if (Object.prototype.propertyIsEnumerable.call(value, key))
        throw this.#error(`the key ${String(key)} cannot be serialised`);
    }
  }

  #error(problem: string): InputError {
    const steps = this.#path.map((step) => (typeof step === "number" ? `[${step}]` : `.${anchor(step)}`));
    return new InputError(this.root + steps.join(""), problem);
  }
}

/** The prototype chain, less the Object.prototype of whichever realm made the value. */
function prototypesOf(value: object): object[] {
  const prototype = Reflect.getPrototypeOf(value);
  return prototype && Reflect.getPrototypeOf(prototype) ? [prototype, ...prototypesOf(prototype)] : [];
}

function dataNames(prototype: object): string[] {
  return Object.entries(Object.getOwnPropertyDescriptors(prototype))
    .filter(([, field]) => field.get !== undefined || (field.enumerable && typeof field.value !== "function"))
    .map(([name]) => name);
}
