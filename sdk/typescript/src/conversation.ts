import { randomUUID } from "node:crypto";

import type { CallOptions, Deadline } from "./deadline.js";
import { applyEdits, without } from "./edits.js";
import { InputError, NoSafePlaceError, NotHeldError, type Obstacle } from "./errors.js";
import { type Ask, Exchanger, type Host } from "./exchange.js";
import { type Frame, toFrame, toMiss } from "./frame.js";
import * as pb from "./gen/kernelframe/v1/frame_service_pb.js";
import { findPlainMiss } from "./held.js";
import { isItem, type Item, LIST_FIELDS, requireArray, writeSettings } from "./json.js";
import type { Options } from "./options.js";
import { buildRequest, type State } from "./request.js";
import { writeResponse } from "./savings.js";
import type { Translator } from "./snapshot.js";
import type { Appended, AppendOptions, FrameMessage, FrameOptions, PrepareOptions, Turn } from "./turn.js";

const ignore = () => undefined;

/** @internal The server's answer to a call with a state. */
export interface Answer extends Pick<Turn<unknown>, "frame" | "observe"> {
  response: pb.PromptStreamResponse;
  /** What `check` looks for at once. The caller adds the messages that the response says are needed. */
  needed: unknown[];
}

/** @internal What `prepare` and the adapter add to a call. */
export interface Extras {
  settings?: Item;
  translator?: Translator;
  placing?: Partial<Pick<pb.Placing, "noLegend" | "noClearAt" | "unbound">>;
}

/** One model's context, and the stream that its frames come from. */
export class Conversation {
  /** @internal Tells the pool that a call has ended. */
  onUsed: (() => void) | undefined;
  #inFlight = 0;
  /** Resolves when every call made so far has ended. */
  #allEnded: Promise<unknown> = Promise.resolve();
  readonly #exchanger: Exchanger;
  /** What the server's plan has learnt, and the provider's response to the turn in which it did. */
  #learnt: { memory?: Uint8Array; responseJson?: string } = {};
  /** The newest call with a state. It has no answer if it failed, or if its frame was not placed. */
  #latest: { answer?: Pick<Answer, "frame" | "needed"> } = {};
  #closeWhenDone = false;

  /** @internal */
  constructor(
    /** @internal */
    readonly host: Host,
    /** @internal */
    readonly options: Options,
    /** @internal The id in the pool, or else a name that no other conversation has. */
    readonly thread: string = randomUUID(),
  ) {
    this.#exchanger = new Exchanger(host, options);
  }

  /** @internal */
  get busy(): boolean {
    return this.#inFlight > 0;
  }

  /**
   * Returns a copy of a provider's request that is ready to send, with the legend, the frame and the cache
   * markers. A frame that has to stay is also added to the request's own list of messages.
   */
  async prepare<Request extends object>(
    state: State,
    request: Request,
    options: PrepareOptions,
  ): Promise<Turn<Request>> {
    this.#latest = {};
    if (!isItem(request)) throw new InputError("request", "must be an object");
    if (!(options as Partial<PrepareOptions> | undefined)?.provider)
      throw new InputError("options", "must name the provider");
    const field = LIST_FIELDS.find((name) => request[name] !== undefined) ?? "messages";
    const { [field]: history, ...settings } = request as Item;
    requireArray(history, `request.${field}`);
    const given = history.slice();

    const { response, frame, observe, needed } = await this.ask(pb.Action.PREPARE, state, given, options, { settings });
    if (history.length !== given.length || given.some((message, i) => message !== history[i])) {
      this.#latest = {};
      throw new InputError(`request.${field}`, "was changed while prepare waited for the frame");
    }
    const kept = keep(given, response, needed);
    const sent: Item = applyEdits({ ...settings, [field]: without(kept, response.leaveOut) }, response.send);
    history.length = kept.length;
    for (let i = 0; i < kept.length; i++) if (history[i] !== kept[i]) history[i] = kept[i];
    return { request: sent as Request, options: addBetas(sent, response.betas), frame, stale: response.stale, observe };
  }

  /** Returns the frame to put after `messages`, the ones about to be sent. It is a delta only if they hold its base. */
  async frame(state: State, messages: readonly unknown[], options: FrameOptions = {}): Promise<Frame> {
    const { response, frame, needed } = await this.ask(pb.Action.FRAME, state, messages, options);
    keep(messages, response, needed);
    return frame;
  }

  /** Gets a frame, and returns it with a copy of `messages` that has it in its place. */
  append(state: State, messages: readonly [string, ...string[]], options?: AppendOptions): Promise<Appended<string>>;
  append<Message>(
    state: State,
    messages: readonly Message[],
    options?: AppendOptions,
  ): Promise<Appended<Message | FrameMessage>>;
  async append(state: State, messages: readonly unknown[], options: AppendOptions = {}): Promise<Appended<unknown>> {
    const given = Array.isArray(messages) ? messages.slice() : messages;
    const { response, frame, needed } = await this.ask(pb.Action.APPEND, state, given, options);
    return { messages: keep(given, response, needed), frame, stale: response.stale };
  }

  /**
   * Fails with a NotHeldError unless `messages` hold the state that was last passed in. Await it: it throws at once
   * only where a frame is plainly gone, and otherwise asks the server.
   */
  check(messages: readonly unknown[], options: CallOptions = {}): Promise<void> {
    requireArray(messages);
    const { answer } = this.#latest;
    if (!answer) throw new NotHeldError("frame_missing");
    const plainMiss = findPlainMiss(answer.needed, messages);
    if (plainMiss) throw new NotHeldError(plainMiss);
    const ask = { action: pb.Action.CHECK, list: messages.slice(), digest: answer.frame.digest };
    return this.#call(ask, options).then((response) => {
      const miss = toMiss(response.miss);
      if (miss) throw new NotHeldError(miss);
    });
  }

  /** Closes the stream, once the calls in flight are done. A later call opens another. */
  close(): void {
    this.#closeWhenDone = this.busy;
    if (!this.busy) this.#exchanger.closeStream();
  }

  /** @internal Fetches the legend, and takes the client's observations to the server. */
  async read(options: CallOptions): Promise<void> {
    await this.#call({ action: pb.Action.READ, list: [] }, options);
  }

  /** @internal Asks for a frame and its edits. The state is read before this returns its promise. */
  async ask(
    action: pb.Action,
    state: State,
    messages: readonly unknown[],
    options: AppendOptions,
    { settings, translator, placing }: Extras = {},
  ): Promise<Answer> {
    const { provider, model = "", markers } = options;
    this.#latest = {};
    const latest = this.#latest;
    requireArray(messages);
    if (typeof model !== "string") throw new InputError("model", "must be a string");
    const flags = [options.prefill, options.allowSystem, options.allowStale];
    const [prefill, allowSystem, allowStale] = flags.map((flag) => flag === true);
    const { noResume } = this.options;
    const ask = {
      action,
      provider,
      list: messages,
      translator,
      turn: buildRequest(state, options, this.options),
      requestJson: settings && writeSettings(settings),
      placing: { model, prefill, allowSystem, allowStale, noMarkers: markers === false, noResume, ...placing },
    };
    const response = await this.#call(ask, options);
    const frame = toFrame(response.frame as pb.FrameStreamResponse, response.miss);
    for (const pattern of frame.unmatched) {
      this.host.warn(pattern, `A pattern matches nothing. If it is misspelt, it hides nothing: ${pattern}`);
    }
    const isAdded =
      action === pb.Action.FRAME ||
      [...response.keep, ...response.send].some((edit) => edit.purpose === pb.Purpose.FRAME);
    const needed = isAdded ? [frame.text] : [];
    if (!response.stale) latest.answer = { frame, needed };
    return { response, frame, needed, observe: this.#observer(response.memory) };
  }

  #observer(memory: Uint8Array): Answer["observe"] {
    let observed = false;
    return (response) => {
      if (response == null || observed) return;
      const responseJson = writeResponse(response);
      observed = true;
      if (this.#learnt.memory === memory) this.#learnt.responseJson = responseJson;
      this.host.observations.add({ memory, responseJson });
    };
  }

  /** Runs calls one at a time, in the order in which they were made. */
  async #call(ask: Ask, options: CallOptions): Promise<pb.PromptStreamResponse> {
    const deadline = this.host.connection.begin(options);
    const earlier = this.#allEnded;
    const exchange = () => this.#exchange(ask, deadline);
    const result = this.busy ? deadline.wait((resolve) => void earlier.then(resolve)).then(exchange) : exchange();
    this.#inFlight++;
    // A call can give up while it waits, and the next must still wait for those before it.
    this.#allEnded = result.catch(ignore).then(() => earlier);
    try {
      return await result;
    } finally {
      this.host.connection.finish(deadline);
      this.#inFlight--;
      if (this.#closeWhenDone) this.close();
      if (!this.busy) this.onUsed?.();
    }
  }

  async #exchange(ask: Ask, deadline: Deadline): Promise<pb.PromptStreamResponse> {
    const response = await this.#exchanger.exchange(ask.turn ? { ...ask, ...this.#learnt } : ask, deadline);
    if (response.memory.length > 0) this.#learnt = { memory: response.memory };
    for (const { cause, message, after } of response.warnings) this.host.warn(cause, message, after);
    if (response.refusal) throw errorOf(response.refusal);
    return response;
  }
}

/** Returns the list to keep, and puts the messages of it that the model needs at the start of `needed`. */
function keep(messages: readonly unknown[], response: pb.PromptStreamResponse, needed: unknown[]): unknown[] {
  const kept = applyEdits(messages as unknown[], response.keep);
  needed.unshift(...response.holding.map((index) => kept[index]));
  return kept;
}

function errorOf({ reason, message }: pb.Refusal): Error {
  if (reason) return new NoSafePlaceError(reason as Obstacle, message);
  const [, place = "request", problem = message] = /^(\S+): (.*)$/s.exec(message) ?? [];
  return new InputError(place, problem);
}

/** Only the beta client of Anthropic's SDK knows `betas`, so a request without that list gets a header. */
function addBetas(request: Item, betas: readonly string[]): Turn<unknown>["options"] {
  if (betas.length === 0) return {};
  if (!Array.isArray(request.betas)) return { headers: { "anthropic-beta": betas.join() } };
  request.betas = [...new Set([...(request.betas as unknown[]), ...betas])];
  return {};
}
