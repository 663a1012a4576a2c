// Makes the server's edits in an AI SDK prompt.
import { without } from "../edits.js";
import { type Edit, Operation, type PromptStreamResponse, Purpose } from "../gen/kernelframe/v1/frame_service_pb.js";
import { type Item, LIST_FIELDS } from "../json.js";
import type { Provider } from "../turn.js";
import { type Marker, setMarker } from "./markers.js";
import { asMessage, type Message, partsOf } from "./message.js";
import type { StoredFrame } from "./stamp.js";
import { ownMarker, type Source, sourcesOf, textOf } from "./wire.js";

/** Copies of the messages that are one to the server, and the source of each block that it counts in them. */
class Opened {
  readonly messages: Message[];
  readonly sources: Source[];

  constructor(messages: readonly Message[]) {
    this.messages = messages.map((message) => ({ ...message }));
    this.sources = this.messages.flatMap(sourcesOf);
  }
}

export class Draft {
  /** The frames that were added, and have to come back in later prompts. */
  readonly kept: StoredFrame[] = [];
  /** The edits that are not to a message. */
  readonly settingEdits: Edit[] = [];
  /** They are set last, since their form depends on how many parts a message ends up with. */
  readonly markers: Marker[] = [];
  /** The system prompt, if the API has that apart from its list. */
  readonly system: Opened;
  /** That list, as it was given. */
  readonly given: readonly Message[];
  /** A message is opened when an edit first goes into it. */
  #list: (Message | Opened)[];

  /** @param joins A frame may become a part of one of the caller's messages. */
  constructor(
    private readonly provider: Provider,
    prompt: readonly Message[],
    private readonly joins: boolean,
  ) {
    let start = 0;
    while (!provider.startsWith("openai") && prompt[start]?.role === "system") start++;
    this.system = new Opened(prompt.slice(0, start));
    this.given = prompt.slice(start);
    this.#list = this.given.slice();
  }

  /** Returns the prompt to send, and puts the messages whose frames the model needs at the start of `needed`. */
  apply({ keep, leaveOut, send, holding }: PromptStreamResponse, needed: unknown[]): Message[] {
    for (const edit of keep) this.#editList(edit, edit.path, this.kept);
    needed.unshift(...holding.map((index) => this.#list[index]));
    this.#list = without(this.#list, leaveOut);
    for (const edit of send) {
      const [root = "", ...rest] = edit.path;
      if (LIST_FIELDS.includes(root)) this.#editList(edit, rest, []);
      else if (root === "system") this.#editBlock(edit, this.system, rest);
      else this.settingEdits.push(edit);
    }
    for (const marker of this.markers) setMarker(marker, this.provider);
    const prompt = this.system.messages;
    for (const member of this.#list) {
      if (member instanceof Opened) prompt.push(...member.messages);
      else prompt.push(member);
    }
    return prompt;
  }

  #open(index: number): Opened {
    const member = this.#list[index] ?? misfit();
    return (this.#list[index] = member instanceof Opened ? member : new Opened([member]));
  }

  #editList(edit: Edit, [step, field, ...rest]: readonly string[], added: StoredFrame[]): void {
    const index = Number(step);
    const back = this.#list.length - index;
    if (field === undefined && edit.operation === Operation.REMOVE) this.#list.splice(index, 1);
    else if (field === undefined) {
      const wire = JSON.parse(edit.valueJson) as Item;
      const role = wire.clear_at ? "cleared" : wire.role === "user" ? "user" : "system";
      const frame = { role, text: textIn(wire), back } as const;
      added.push(frame);
      this.#list.splice(index, 0, asMessage(frame));
    } else if (edit.operation === Operation.INSERT && edit.purpose === Purpose.FRAME) {
      added.push(this.#join(this.#open(index), textIn(JSON.parse(edit.valueJson) as Item), back));
    } else this.#editBlock(edit, this.#open(index), rest.length > 0 ? rest : ["-1", field]);
  }

  /** The path starts with a block's index. With -1 it goes into the message itself. */
  #editBlock({ operation, purpose, valueJson }: Edit, { sources }: Opened, [step, key]: readonly string[]): void {
    // A text that the server has added is a part already.
    if (operation === Operation.WRAP) return;
    const block = Number(step);
    const value = JSON.parse(valueJson || "null") as Item;
    const [before, source] = [sources[block - 1], sources.at(block)];
    if (operation === Operation.REMOVE && key === undefined && source) {
      source.message.content = partsOf(source.message).filter((part) => part !== source.part);
      sources.splice(block, 1);
    } else if (operation === Operation.SET && purpose === Purpose.MARKER && key && source) {
      this.markers.push({ source, kind: key, value, onMessage: block < 0 });
    } else if (operation === Operation.INSERT && purpose === Purpose.MARKER && before) {
      this.markers.push({ source: before, kind: "cachePoint", value: value.cachePoint, onMessage: false });
      sources.splice(block, 0, before);
    } else if (operation === Operation.INSERT && purpose === Purpose.LEGEND && before) {
      // The SDK's system message is one text.
      before.message.content = [textOf(before), textIn(value)].filter(Boolean).join("\n\n");
      sources.splice(block, 0, before);
    } else misfit();
  }

  /** Makes a frame the last part of a user's message or, where it cannot be that, the next message. */
  #join({ messages, sources }: Opened, text: string, back: number): StoredFrame {
    const message = messages.at(-1) ?? misfit();
    // A message's own marker stands for its last part, which must not become the frame.
    if (!this.joins || ownMarker(message, this.provider)) {
      const frame = { role: "user", text, back: back - 1 } as const;
      const next = asMessage(frame);
      messages.push(next);
      sources.push(...sourcesOf(next));
      return frame;
    }
    const part = { type: "text", text };
    message.content = [...partsOf(message), part];
    sources.push({ message, part });
    return { role: "user", text, back, part: message.content.length - 1 };
  }
}

function misfit(): never {
  throw new Error("the server's edit does not fit the prompt");
}

/** Returns the text of a frame, which the server has written as a message or as a block. */
function textIn({ text, content, parts }: Item): string {
  const inner = text ?? content ?? parts;
  return typeof inner === "string" ? inner : textIn((inner as [Item])[0]);
}
