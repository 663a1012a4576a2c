// A "stamp" is what the adapter adds to a reply's provider metadata, which the AI SDK carries through model
// messages, UI messages and any store of either. It holds the frames that were sent just before that reply.
import { createCipheriv, createDecipheriv, createHash, randomBytes } from "node:crypto";

import { InputError } from "../errors.js";
import type { Results } from "./results.js";

const NONCE_BYTES = 12;
const TAG_BYTES = 16;
const SHORTEST_SECRET = 16;
// UI messages take stamps to the browser, so they are encrypted even when no secret is given.
const PROCESS_SECRET = randomBytes(32).toString("hex");
// Stored histories may hold stamps from a release that encrypted them only if it had a secret.
const UNENCRYPTED_START = Buffer.from('{"id":').toString("base64");
// Starts a stamp that opens only for its own thread. Stored histories also hold stamps that name no thread.
const BOUND_START = "2.";

/** A frame that stays in the prompt. A "cleared" one is a system message that the provider shows only once. */
export interface StoredFrame {
  role: "user" | "system" | "cleared";
  text: string;
  /** How many of the caller's messages stand between the frame and the reply, such as the user's question. */
  back: number;
  /** Set if the frame is a part of the first of those messages: its position there. */
  part?: number;
}

/** The frames that were added for one reply. */
export interface Batch {
  /** A random number. The sum of these tells one prompt's frames from another's. */
  id: number;
  frames: readonly StoredFrame[];
  results?: Results | undefined;
  unencrypted?: boolean;
}

interface Opened {
  sealed: string;
  batch: Batch | undefined;
}

/** Turns one thread's batches into encrypted text and back. */
export class Sealer {
  readonly #secret: string;
  readonly #key: Buffer;
  readonly #thread: Buffer;
  /** Every step of a thread reads the same stamps again, at the same positions. */
  readonly #opened: Opened[] = [];

  constructor(thread: string, secret: string = PROCESS_SECRET) {
    if (typeof secret !== "string" || secret.length < SHORTEST_SECRET) {
      throw new InputError("secret", `must be a string of ${SHORTEST_SECRET} characters or more`);
    }
    this.#secret = secret;
    this.#key = createHash("sha256").update(`kernelframe stamp\n${secret}`).digest();
    // As JSON, ids that differ only in a lone surrogate stay apart.
    this.#thread = Buffer.from(JSON.stringify(thread));
  }

  uses(secret: string = PROCESS_SECRET): boolean {
    return secret === this.#secret;
  }

  seal(batch: Batch): string {
    const plain = Buffer.from(JSON.stringify(batch));
    const nonce = randomBytes(NONCE_BYTES);
    const cipher = createCipheriv("aes-256-gcm", this.#key, nonce).setAAD(this.#thread);
    const bytes = Buffer.concat([nonce, cipher.update(plain), cipher.final(), cipher.getAuthTag()]);
    return BOUND_START + bytes.toString("base64");
  }

  /** Returns nothing for text that is damaged, or was sealed with another secret or for another thread. */
  open(sealed: string, position = 0): Batch | undefined {
    const known = this.#opened[position];
    if (known?.sealed === sealed) return known.batch;
    const batch = this.#read(sealed);
    this.#opened[position] = { sealed, batch };
    return batch;
  }

  #read(sealed: string): Batch | undefined {
    const isBound = sealed.startsWith(BOUND_START);
    const bytes = Buffer.from(isBound ? sealed.slice(BOUND_START.length) : sealed, "base64");
    try {
      if (sealed.startsWith(UNENCRYPTED_START)) return readUnencrypted(bytes);
      return JSON.parse(this.#decrypt(bytes, isBound).toString()) as Batch;
    } catch {
      return undefined;
    }
  }

  #decrypt(bytes: Buffer, isBound: boolean): Buffer {
    const nonce = bytes.subarray(0, NONCE_BYTES);
    const decipher = createDecipheriv("aes-256-gcm", this.#key, nonce, { authTagLength: TAG_BYTES });
    if (isBound) decipher.setAAD(this.#thread);
    decipher.setAuthTag(bytes.subarray(-TAG_BYTES));
    return Buffer.concat([decipher.update(bytes.subarray(NONCE_BYTES, -TAG_BYTES)), decipher.final()]);
  }
}

/** Anyone can write such a stamp, so it may hold no system message that stays in the model's sight. */
function readUnencrypted(bytes: Buffer): Batch | undefined {
  const { id, frames } = JSON.parse(bytes.toString()) as Batch;
  if (!Number.isSafeInteger(id) || !frames.every(isHarmless)) return undefined;
  return { id, frames: frames.map(({ role, text, back }) => ({ role, text, back })), unencrypted: true };
}

function isHarmless({ role, text, back }: StoredFrame): boolean {
  const isFrame = typeof text === "string" && /^(KERNEL (DELTA )?\(|Continue\.$)/.test(text);
  return isFrame && (role === "user" || role === "cleared") && back === back >>> 0;
}

/** A part of a reply, or a chunk of a streamed one. */
export interface ReplyPart {
  type: string;
  id?: string;
  text?: string;
  delta?: string;
  providerMetadata?: Record<string, unknown> | undefined;
}

/**
 * Returns a function that stamps one reply, part by part. The first text or tool call gets the frames, since
 * callers often prune reasoning. Each reasoning part gets `view`, which names the prompt that it is bound to.
 */
export function stamper(frames: string, view: number): <Part extends ReplyPart>(part: Part) => Part {
  let framesPlaced = false;
  let textWithFrames: string | undefined;
  // In a stream, a chunk's metadata replaces that of the earlier chunks of its part.
  const metadataSoFar = new Map<string, ReplyPart["providerMetadata"]>();

  return (part) => {
    const { type, providerMetadata } = part;
    const stamped = (kernelframe: object, rest = providerMetadata) => ({
      ...part,
      providerMetadata: { ...rest, kernelframe },
    });
    if (type === "reasoning" || type === "reasoning-start") return stamped({ view });
    if (type.startsWith("reasoning-")) return providerMetadata ? stamped({ view }) : part;

    const textId = type.startsWith("text-") ? (part.id ?? "") : undefined;
    if (textId !== undefined && providerMetadata) {
      if (textId === textWithFrames) return stamped({ frames });
      metadataSoFar.set(textId, providerMetadata);
    }
    // The SDK drops an empty text.
    const lasts = type === "tool-call" || (type === "text" && part.text) || (type === "text-delta" && part.delta);
    if (framesPlaced || !lasts) return part;
    framesPlaced = true;
    textWithFrames = textId;
    return stamped({ frames }, textId === undefined ? providerMetadata : metadataSoFar.get(textId));
  };
}
