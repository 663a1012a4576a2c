// Makes the server's edits, whose paths are in the provider's shape, in an AI SDK prompt.
import { without } from "../edits.js";
import { type Edit, Operation, type PromptStreamResponse, Purpose } from "../gen/kernelframe/v1/frame_service_pb.js";
import type { Item } from "../json.js";
import type { Provider } from "../turn.js";
import { type Marker, setMarker } from "./markers.js";
import { type Message, type Part, partsOf } from "./message.js";
import type { StoredFrame } from "./stamp.js";
import { Slot } from "./translation.js";
import { asMessage, isWoven } from "./weave.js";
import { type Entry, isMarked, type Source, systemLength, textOf, toEntries } from "./wire.js";

const LISTS = ["messages", "input", "contents"];

/** Stands for a message that is left out. */
const NOTHING: Message = { role: "user", content: [] };

export class Draft {
  /** The frames that were added, and have to come back in later prompts. */
  readonly kept: StoredFrame[] = [];
  /** The edits that are not to a message. */
  readonly settingEdits: Edit[] = [];
  /** They are set last, since their form depends on how many parts a message ends up with. */
  readonly #markers: Marker[] = [];
  /** The caller's messages, but for copies of those that an edit has gone into. */
  readonly #messages: Message[];
  /** The provider's list. A slot becomes an entry, made from copies, when an edit first goes into it. */
  #list: (Slot | Entry)[];
  readonly #opened = new Map<number, Entry[]>();
  readonly system: Entry;

  /** @param joins A frame may become a part of one of the caller's messages. */
  constructor(
    private readonly provider: Provider,
    private readonly given: readonly Message[],
    slots: readonly Slot[],
    private readonly joins: boolean,
  ) {
    this.#messages = given.slice();
    this.#list = slots.slice();
    this.system = this.#open(0, systemLength(provider, given))[0] ?? { wire: {}, sources: [] };
  }

  /** Returns the prompt to send, and puts the messages whose frames the model needs at the start of `needed`. */
  apply({ keep, leaveOut, send, holding }: PromptStreamResponse, needed: unknown[]): Message[] {
    for (const edit of keep) this.#editList(edit, edit.path, this.kept);
    for (const member of holding.toReversed().map((index) => this.#list[index])) {
      if (member instanceof Slot) needed.unshift(...this.given.slice(member.from, member.to));
    }
    for (const index of leaveOut) this.#leaveOut(index);
    this.#list = without(this.#list, leaveOut);
    for (const edit of send) {
      const [root = "", ...rest] = edit.path;
      if (LISTS.includes(root)) this.#editList(edit, rest, []);
      else if (root === "system") this.#editEntry(edit, this.system, rest, []);
      else this.settingEdits.push(edit);
    }
    for (const marker of this.#markers) setMarker(marker, this.provider, (source) => this.#sourceBefore(source));
    return this.#messages.filter(({ content }) => content !== NOTHING.content);
  }

  #entry(index: number): Entry {
    const member = this.#list[index];
    if (!(member instanceof Slot)) return member ?? misfit();
    const entries = this.#opened.get(member.from) ?? this.#open(member.from, member.to);
    this.#opened.set(member.from, entries);
    return (this.#list[index] = entries[member.ordinal] ?? misfit());
  }

  #open(from: number, to: number): Entry[] {
    const group = this.given.slice(from, to).map((message, i) => {
      const copy = { ...message };
      this.#messages[this.#messages.indexOf(message, from + i)] = copy;
      return copy;
    });
    return toEntries(this.provider, group);
  }

  #leaveOut(index: number): void {
    const member = this.#list[index];
    const frame = member instanceof Slot && member.to === member.from + 1 ? this.given[member.from] : undefined;
    // A long thread leaves out hundreds of frames at every step, and they need no copy.
    if (frame && isWoven(frame)) this.#messages[this.#messages.indexOf(frame, (member as Slot).from)] = NOTHING;
    else this.#entry(index).sources.forEach(remove);
  }

  #sourceBefore(source: Source): Source | undefined {
    const index = this.#list.findLastIndex((member) => "sources" in member && member.sources.includes(source));
    return index > 0 ? this.#entry(index - 1).sources.at(-1) : undefined;
  }

  #editList(edit: Edit, [step, ...rest]: readonly string[], added: StoredFrame[]): void {
    const index = Number(step);
    if (rest.length > 0) {
      const path = rest.length > 1 ? rest.slice(1) : ["-1", ...rest];
      this.#editEntry(edit, this.#entry(index), path, added);
    } else if (edit.operation === Operation.REMOVE) {
      this.#leaveOut(index);
      this.#list.splice(index, 1);
    } else {
      const wire = JSON.parse(edit.valueJson) as Item;
      const role = wire.clear_at ? "cleared" : wire.role === "user" ? "user" : "system";
      const next = index < this.#list.length && this.#entry(index).sources[0]?.message;
      const position = next ? this.#messages.lastIndexOf(next) : this.#messages.length;
      this.#list.splice(index, 0, { wire, sources: [this.#insert(position, role, textIn(wire), added)] });
    }
  }

  /** The path starts with a block's index. With -1 it goes into the message itself. */
  #editEntry(
    { operation, purpose, valueJson }: Edit,
    { sources }: Entry,
    [step, key]: readonly string[],
    added: StoredFrame[],
  ): void {
    // A prompt's texts are parts already.
    if (operation === Operation.WRAP) return;
    const block = Number(step);
    const value = JSON.parse(valueJson || "null") as Item;
    const [before, source] = [sources[block - 1], sources.at(block)];
    if (operation === Operation.REMOVE && key === undefined) sources.splice(block, 1).forEach(remove);
    else if (operation === Operation.SET && purpose === Purpose.MARKER && key && source) {
      this.#markers.push({ source, kind: key, value, onMessage: block < 0 });
    } else if (operation === Operation.INSERT && purpose === Purpose.MARKER && before) {
      this.#markers.push({ source: before, kind: "cachePoint", value: value.cachePoint, onMessage: false });
      sources.splice(block, 0, before);
    } else if (operation === Operation.INSERT && purpose === Purpose.FRAME) {
      sources.splice(block, 0, this.#join(source, before, textIn(value), added));
    } else if (operation === Operation.INSERT && purpose === Purpose.LEGEND && before) {
      // The SDK's system message is one text.
      before.message.content = [textOf(before), textIn(value)].filter(Boolean).join("\n\n");
      sources.splice(block, 0, before);
    } else misfit();
  }

  /** Adds a text between two blocks of one message on the wire. */
  #join(next: Source | undefined, before: Source | undefined, text: string, added: StoredFrame[]): Source {
    const { message, part: neighbour } = (next ?? before) as Source;
    const position = this.#messages.lastIndexOf(message);
    // A message's own marker stands for its last part, which must not become the frame.
    if (!this.joins || message.role !== "user" || isMarked(message))
      return this.#insert(position + (next ? 0 : 1), "user", text, added);
    const part = { type: "text", text };
    const index = partsOf(message).indexOf(neighbour as Part) + (next ? 0 : 1);
    message.content = partsOf(message).toSpliced(index, 0, part);
    added.push({ role: "user", text, back: this.#messages.length - position, part: index });
    return { message, part };
  }

  #insert(position: number, role: StoredFrame["role"], text: string, added: StoredFrame[]): Source {
    const message = asMessage({ role, text });
    added.push({ role, text, back: this.#messages.length - position });
    this.#messages.splice(position, 0, message);
    return { message, part: partsOf(message)[0] };
  }
}

function misfit(): never {
  throw new Error("the server's edit does not fit the prompt");
}

function remove({ message, part }: Source): void {
  const rest = partsOf(message).filter((other) => other !== part);
  message.content = rest.length > 0 ? rest : NOTHING.content;
}

/** Returns the text of a frame, which the server has written as a message or as a block. */
function textIn({ text, content, parts }: Item): string {
  const inner = text ?? content ?? parts;
  return typeof inner === "string" ? inner : textIn((inner as [Item])[0]);
}
