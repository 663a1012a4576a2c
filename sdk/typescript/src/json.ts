// Writes the caller's requests and messages as JSON, less what the server has no need of.
import { InputError } from "./errors.js";

const LONGEST_UNCUT = 4096;
const CUT_LENGTH = 64;
const BASE64 = /^(data:[^,]{0,200};base64,)?[\w+/=-]*$/;
const MAX_DEPTH = 1000;
const CREDENTIALS = /^((extra_?)?headers|http_?options|api_?key|authorization(_?token)?)$/i;

/** A request's list of messages is in the first of these that it has. */
export const LIST_FIELDS = ["messages", "input", "contents"];

export type Item = Record<string, unknown>;

export function isItem(value: unknown): value is Item {
  return typeof value === "object" && value !== null;
}

export function requireArray(messages: unknown, place = "messages"): asserts messages is unknown[] {
  if (!Array.isArray(messages)) throw new InputError(place, "must be an array");
}

/** A value's keys and scalars in a row, by which a later change to it is noticed without writing it again. */
export type Trace = unknown[];

const [LIST, OBJECT, END] = [Symbol("list"), Symbol("object"), Symbol("end")];

/** Stands in a trace for an image or a file, so that the trace does not keep it in memory. */
class Cut {
  readonly start: string;
  readonly length: number;

  constructor(text: string) {
    // A slice would keep the whole text alive.
    this.start = Buffer.from(text.slice(0, CUT_LENGTH)).toString();
    this.length = text.length;
  }
}

function unwrap(value: object): unknown {
  if (ArrayBuffer.isView(value) || value instanceof ArrayBuffer) return "";
  const { toJSON } = value as { toJSON?: unknown };
  return typeof toJSON === "function" ? toJSON.call(value) : value;
}

/** Writes a message as JSON.stringify would, with images and files cut short, and adds to its trace. */
export function writeMessage(message: unknown, trace: Trace, place: string): string {
  function write(given: unknown, depth: number): string | undefined {
    const value = isItem(given) ? unwrap(given) : given;
    if (!isItem(value)) {
      const cut = typeof value === "string" && value.length > LONGEST_UNCUT && BASE64.test(value) && new Cut(value);
      trace.push(cut || value);
      return typeof value === "bigint" ? String(value) : JSON.stringify(cut ? cut.start : value);
    }
    if (depth > MAX_DEPTH) throw new InputError(place, `has a cycle, or is nested over ${MAX_DEPTH} levels deep`);
    const members: string[] = [];
    const isList = Array.isArray(value);
    trace.push(isList ? LIST : OBJECT);
    if (isList) for (const member of value) members.push(write(member, depth + 1) ?? "null");
    else {
      for (const key in value) {
        trace.push(key);
        const json = write(value[key], depth + 1);
        if (json) members.push(`${JSON.stringify(key)}:${json}`);
      }
    }
    trace.push(END);
    return isList ? `[${members.join()}]` : `{${members.join()}}`;
  }
  const json = write(message, 0);
  if (!json) throw new InputError(place, "cannot be written as JSON");
  return json;
}

/** Returns where the value ends in a trace, if it stands there from `at` on, and otherwise -1. */
export function follow(given: unknown, trace: Trace, at: number): number {
  const noted = trace[at++];
  if (given === noted) return at;
  const value = isItem(given) ? unwrap(given) : given;
  if (!isItem(value)) {
    if (Object.is(value, noted)) return at;
    const isCut = noted instanceof Cut && typeof value === "string";
    return isCut && value.length === noted.length && value.startsWith(noted.start) ? at : -1;
  }
  if (Array.isArray(value)) {
    if (noted !== LIST) return -1;
    for (let i = 0; i < value.length; i++) if ((at = follow(value[i], trace, at)) < 0) return -1;
  } else {
    if (noted !== OBJECT) return -1;
    for (const key in value) if (trace[at] !== key || (at = follow(value[key], trace, at + 1)) < 0) return -1;
  }
  return trace[at] === END ? at + 1 : -1;
}

/** Writes a request's settings, less its credentials and the objects that are not data, such as a tool's client. */
export function writeSettings(settings: Item): string {
  const isData = (value: object) => {
    const prototype = Reflect.getPrototypeOf(value);
    return Array.isArray(value) || !prototype || !Reflect.getPrototypeOf(prototype);
  };
  try {
    return JSON.stringify(settings, (key, value: unknown) => {
      if (CREDENTIALS.test(key)) return undefined;
      return typeof value === "bigint" ? Number(value) : isItem(value) && !isData(value) ? {} : value;
    });
  } catch {
    throw new InputError("request", "cannot be written as JSON");
  }
}
