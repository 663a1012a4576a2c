// Collects the providers' responses until a request takes them to the server, which prices them.
import { plainKey } from "./edits.js";
import { InputError, RefusedError } from "./errors.js";
import type * as pb from "./gen/kernelframe/v1/frame_service_pb.js";
import { isItem } from "./json.js";

const MOST_IN_A_REQUEST = 256;
const MOST_WAITING = 16 * MOST_IN_A_REQUEST;
const LONGEST_USAGE = 4096;
const READ_FIELDS = ["id", "model", "modelversion", "systemfingerprint", "usage", "usagemetadata"];

/** The input of a client's observed turns, in tokens weighted by their price. It prints as a sentence. */
export class Savings {
  /** @internal */
  constructor(
    /** What the provider billed. */
    readonly billed: number,
    /** What it would have billed with the state as JSON at the end of each request. */
    readonly baseline: number,
    readonly turns: number,
  ) {}

  toString(): string {
    const { billed, baseline, turns } = this;
    if (turns === 0) return "No turn has been observed yet: pass each response to turn.observe.";
    const whole = (number: number) => Math.round(number).toLocaleString("en-US");
    const percent = whole(baseline > 0 ? (100 * Math.abs(baseline - billed)) / baseline : 0);
    return (
      `Over ${whole(turns)} ${turns === 1 ? "turn" : "turns"} the input cost ${percent}% ${billed > baseline ? "more" : "less"} ` +
      `than with the state as JSON (${whole(billed)} against ${whole(baseline)} price-weighted tokens).`
    );
  }

  /** @internal */
  [Symbol.for("nodejs.util.inspect.custom")](): string {
    return this.toString();
  }
}

/** @internal Writes what the server reads of a provider's response, or of its usage alone. */
export function writeResponse(response: unknown): string {
  if (!isItem(response)) throw new InputError("response", "must be the provider's response, or its usage");
  const fields = Object.entries(response).filter(([key]) => READ_FIELDS.includes(plainKey(key)));
  if (fields.length > 0) return JSON.stringify(Object.fromEntries(fields));
  // A usage has none of those fields. Its texts, if it has any, could be anything, so they stay here.
  const usage = JSON.stringify(response, (key, value: unknown) =>
    typeof value === "string" && key !== "ttl" ? undefined : value,
  );
  return usage.length > LONGEST_USAGE ? "{}" : usage;
}

type Observation = Pick<pb.Observation, "memory" | "responseJson">;

/** @internal */
export class Observations {
  total = new Savings(0, 0, 0);
  /** Resolves when the requests that now carry observations have ended. */
  settled = Promise.resolve();
  readonly #waiting: Observation[] = [];

  get requestsNeeded(): number {
    return Math.ceil(this.#waiting.length / MOST_IN_A_REQUEST);
  }

  add(...observations: Observation[]): void {
    this.#waiting.push(...observations);
    this.#waiting.splice(0, this.#waiting.length - MOST_WAITING);
  }

  /** Lets a request take observations along. If it fails, they wait for the next. */
  carry(send: (taken: Observation[]) => Promise<pb.PromptStreamResponse>): Promise<pb.PromptStreamResponse> {
    const taken = this.#waiting.splice(0, MOST_IN_A_REQUEST);
    const sending = send(taken);
    if (taken.length === 0) return sending;
    const counted = sending.then(
      ({ savings: { billed = 0, baseline = 0, turns = 0 } = {} }) => {
        this.total = new Savings(this.total.billed + billed, this.total.baseline + baseline, this.total.turns + turns);
      },
      (failure: unknown) => {
        // They may be what made the request too large, and would then make every later one fail.
        if (!(failure instanceof RefusedError && failure.code === "RESOURCE_EXHAUSTED")) this.add(...taken);
      },
    );
    this.settled = this.settled.then(() => counted);
    return sending;
  }
}
