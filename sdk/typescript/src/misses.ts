// Says why the messages did not hold a conversation's frames: to the server's metrics, and in a warning.
import type { Miss } from "./errors.js";
import * as pb from "./gen/kernelframe/v1/frame_service_pb.js";
import { collectTranscript } from "./holding.js";
import type { Ledger } from "./ledger.js";
import type { Cause, Warnings } from "./warnings.js";

const WIRE_MISSES = {
  no_keyframe: pb.Miss.NO_KEYFRAME,
  frame_missing: pb.Miss.FRAME_MISSING,
  foreign_frame: pb.Miss.FOREIGN_FRAME,
};

/** @internal */
export class Misses {
  /** The pool had dropped an earlier conversation of this id, for lack of room. */
  replacesEvicted = false;
  #inARow = 0;

  constructor(
    private readonly ledger: Ledger,
    private readonly warnings: Warnings,
    private readonly resumes: boolean,
  ) {}

  /** Returns the miss for the server's metrics, which show an operator who wastes keyframes. */
  toReport(miss: Miss | "", messages: readonly unknown[], resume: boolean): pb.Miss {
    if (!miss) return pb.Miss.UNSPECIFIED;
    const found = collectTranscript(messages, this.ledger.search).miss;
    // The server judges a transcript for itself.
    if (resume && !found) return pb.Miss.UNSPECIFIED;
    return WIRE_MISSES[this.ledger.isEmpty && found !== "no_keyframe" ? "foreign_frame" : miss];
  }

  /** Takes each frame's miss, before the ledger records that frame. */
  note(miss: Miss | "", messages: readonly unknown[]): void {
    const firstFrame = this.ledger.isEmpty;
    this.#inARow = miss && !firstFrame ? this.#inARow + 1 : 0;
    if (miss) this.warnings.note(this.#cause(messages), this.#inARow, firstFrame);
  }

  #cause(messages: readonly unknown[]): Cause {
    if (this.replacesEvicted && this.ledger.isEmpty) return "fullPool";
    const { blocks, miss } = collectTranscript(messages, this.ledger.search);
    if (miss === "foreign_frame") return "unknownShape";
    return this.resumes || blocks.every((block) => this.ledger.has(block)) ? "notKept" : "otherProcess";
  }
}
