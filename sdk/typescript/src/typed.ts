import { type DescField, type DescMessage, fromJson, type Message, ScalarType } from "@bufbuild/protobuf";

import { InputError } from "./errors.js";
import { type Kernel, KernelSchema } from "./gen/kernelframe/v1/kernel_pb.js";
import {
  anchor,
  Converter,
  escapeSurrogates,
  type Json,
  MAX_DEPTH,
  NONE,
  type Serialisable,
  UNKNOWN,
} from "./state.js";

type Fields<T> = {
  readonly [K in Exclude<keyof T, keyof Message | "id">]?:
    (K extends "extra" ? object : Input<NonNullable<T[K]>>) | typeof UNKNOWN | null | undefined;
} & (T extends { id: string } ? { readonly id: string | number | bigint } : unknown);

type Input<T> = T extends { rows: (infer Row)[] } | { items: (infer Row)[] }
  ? readonly Input<Row>[] | typeof NONE
  : T extends Message
    ? Fields<T>
    : T extends number
      ? number | bigint | Serialisable | typeof NONE
      : T extends string
        ? string | Serialisable
        : T;

/** The eight sections of the trading kernel, with lists as plain arrays. Whatever is left out is UNKNOWN. */
export type KernelInput = Fields<Kernel>;

/** State in the form of the typed kernel, as `kernel` returns it. */
export class TypedKernel {
  /** @internal */
  constructor(readonly message: Kernel) {}

  /** Keeps a typed kernel from being taken for native data when it is nested in some. */
  toJSON(): never {
    throw new InputError("state", "a typed kernel must be the whole state");
  }
}

/** Takes a snapshot of a trading agent's state as the typed kernel. */
export function kernel(sections: KernelInput): TypedKernel {
  // No conversation's patterns are known yet, so any of the caller's own keys may be a secret.
  const json = new Converter("kernel", (path) => path.indexOf("extra") + 1 || Infinity).value(sections);
  // Each level of an extra is two messages, and the converter has already refused what is too deep.
  const options = { recursionLimit: 3 * MAX_DEPTH };
  return new TypedKernel(fromJson(KernelSchema, messageJson(KernelSchema, json, "kernel"), options));
}

type JsonObject = Record<string, Json>;

function messageJson(schema: DescMessage, value: Json, place: string): JsonObject {
  const [first] = schema.fields;
  if (first?.fieldKind === "list") return { [first.jsonName]: listJson(first, value, place) };
  const json: JsonObject = {};
  const spilled: JsonObject = {};
  for (const [name, member] of Object.entries(asObject(value, place))) {
    const field = schema.fields.find((candidate) => candidate.localName === name);
    const memberPlace = `${place}.${anchor(name)}`;
    if (!field) throw new InputError(memberPlace, "the typed kernel has no such field; your own fields go in extra");
    if (member === null || member === UNKNOWN) continue;
    if (name === "extra") json.extra = asObject(escapeAll(member, memberPlace), memberPlace);
    else if (field.message) json[name] = messageJson(field.message, member, memberPlace);
    else if (field.scalar === ScalarType.STRING) json[name] = asText(member, memberPlace);
    else if (fitsField(field, member, memberPlace))
      json[name] = field.scalar === ScalarType.BOOL ? member : Number(member);
    else spilled[shownName(field)] = member;
  }
  return withSpilled(json, spilled, place);
}

function listJson(field: DescField, value: Json, place: string): Json[] {
  if (value === NONE) return [];
  if (!Array.isArray(value)) throw new InputError(place, "must be an array");
  return value.map((row, i) =>
    field.message ? messageJson(field.message, row, `${place}[${i}]`) : asText(row, `${place}[${i}]`),
  );
}

/** Reports whether a number or boolean field can hold the value exactly. If not, it goes in extra. */
function fitsField(field: DescField, value: Json, place: string): boolean {
  if (value === NONE) return false;
  if (field.scalar === ScalarType.BOOL) {
    if (typeof value !== "boolean") throw new InputError(place, "must be a boolean");
    return true;
  }
  const numeric =
    typeof value === "number" || (typeof value === "string" && /^-?(\d+(\.\d+)?(e[+-]?\d+)?|Infinity)$/i.test(value));
  if (!numeric) throw new InputError(place, "must be a number");
  const number = Number(value);
  if (String(number) !== String(value)) return false;
  return field.scalar === ScalarType.DOUBLE ? Number.isFinite(number) : number === number >>> 0;
}

// Frames write the unit of risk with a capital, as in budget.remaining_R.
function shownName(field: DescField): string {
  return field.name.replace(/_r$/, "_R");
}

/** Adds to `extra` the values that their own fields could not hold exactly. */
function withSpilled(json: JsonObject, spilled: JsonObject, place: string): JsonObject {
  const names = Object.keys(spilled);
  if (names.length === 0) return json;
  const extra = (json.extra ?? {}) as JsonObject;
  const clash = names.find((name) => Object.hasOwn(extra, name));
  if (clash) throw new InputError(`${place}.${clash}`, "set both as a field and in extra");
  return { ...json, extra: { ...extra, ...spilled } };
}

function asObject(value: Json, place: string): JsonObject {
  if (typeof value !== "object" || value === null || Array.isArray(value))
    throw new InputError(place, "must be an object");
  return value;
}

/** Escapes the lone surrogates in every key and string, since protobuf cannot carry them. */
function escapeAll(value: Json, place: string): Json {
  if (typeof value === "string") return escapeSurrogates(value);
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map((member) => escapeAll(member, place));
  const fields = new Map<string, Json>();
  for (const [key, member] of Object.entries(value)) {
    const name = escapeSurrogates(key);
    if (fields.has(name)) throw new InputError(place, "two keys in it are both written the same");
    fields.set(name, escapeAll(member, place));
  }
  return Object.fromEntries(fields);
}

function asText(value: Json, place: string): string {
  if (typeof value === "object") throw new InputError(place, "must be a string");
  return escapeSurrogates(String(value));
}
