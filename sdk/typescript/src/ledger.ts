// A conversation's record of the frames that the model holds, and what a request may claim from it.
import type { Miss } from "./errors.js";
import type { Frame } from "./frame.js";
import type * as pb from "./gen/kernelframe/v1/frame_service_pb.js";
import { collectTranscript, findMiss, kernelBlock, KEYFRAME_LEAD, textsOf } from "./holding.js";
import { LookalikeSearch } from "./lookalike.js";
import { clears } from "./messages.js";
import type { Outcome } from "./placing.js";
import { setTranscript } from "./request.js";

/** @internal */
export class Ledger {
  /** The kernel blocks of the kept frames since the last kept keyframe, that keyframe first. */
  #kept: readonly string[] = [];
  /** The tokens of those of them that this process issued. */
  #keptTokens = 0;
  /** The digest of what they compose to. Empty unless the open stream is known to have the same base. */
  #digest = "";
  /** The kernel block of the newest frame, if that was transient. */
  #transient: string | undefined;
  /** Held weakly, so that an idle conversation does not keep the text of its history in memory. */
  #lastSearch: WeakRef<LookalikeSearch> | undefined;

  get isEmpty(): boolean {
    return this.#kept.length === 0;
  }

  get search(): LookalikeSearch {
    let search = this.#lastSearch?.deref();
    if (!search) this.#lastSearch = new WeakRef((search = new LookalikeSearch()));
    return search;
  }

  has(block: string): boolean {
    return block === this.#transient || this.#kept.includes(block);
  }

  /** Notes that the stream's base may no longer be the kept frames. */
  forgetDigest(): void {
    this.#digest = "";
  }

  /** Returns "" if the messages hold the kept frames. */
  missOfKept(messages: readonly unknown[]): Miss | "" {
    return findMiss(this.#kept, messages, this.search);
  }

  /** Returns "" if the messages hold the newest frame, transient or not, and all that it rests on. */
  missOfNewest(messages: readonly unknown[]): Miss | "" {
    if (this.#transient === undefined) return this.missOfKept(messages);
    const issued = this.#transient.startsWith(KEYFRAME_LEAD) ? [this.#transient] : [...this.#kept, this.#transient];
    // The provider shows a `clear_at` message for as long as it is last.
    const last = messages.at(-1);
    return findMiss(issued, clears(last) ? [...messages.slice(0, -1), ...textsOf(last)] : messages, this.search);
  }

  /**
   * Sets the request's `holds` or, where the digest does not serve and `resume` allows it, its transcript. Returns the kernel blocks
   * that a delta would rest on, which are none if the request asks for a keyframe.
   */
  claim(
    request: pb.FrameStreamRequest,
    messages: readonly unknown[],
    miss: Miss | "",
    resume: boolean,
  ): readonly string[] {
    if (miss) this.#digest = "";
    request.holds = this.#digest;
    request.transcript = undefined;
    if (this.#digest) return this.#kept;
    if (!resume) return [];
    const blocks = miss ? collectTranscript(messages, this.search).blocks : this.#kept;
    // The blocks become the record, so they must pass its scan, which is stricter about white space.
    return setTranscript(request, miss && findMiss(blocks, messages, this.search) ? [] : blocks);
  }

  /** Notes what the model now holds, and returns the tokens of those frames. */
  record(frame: Frame, base: readonly string[], outcome: Outcome): number {
    this.#transient = undefined;
    if (outcome === "unplaced") {
      // The server's base has moved on to a frame that the model will never see.
      if (!frame.transient) this.#digest = "";
      return 0;
    }
    // A keyframe that is held already stands in the messages as an earlier copy.
    const added = outcome === "held" && frame.isDelta ? [] : [kernelBlock(frame.text)];
    const earlierTokens = frame.isDelta && base === this.#kept ? this.#keptTokens : 0;
    const tokens = earlierTokens + (outcome === "held" ? 0 : frame.tokens.text);
    if (frame.transient) {
      this.#transient = added[0];
      if (frame.isDelta) [this.#kept, this.#keptTokens] = [base, earlierTokens];
    } else {
      this.#kept = frame.isDelta ? base.concat(added) : added;
      this.#keptTokens = tokens;
      this.#digest = frame.digest;
    }
    return tokens;
  }
}
