import { randomInt } from "node:crypto";

import type { LanguageModel, ModelMessage } from "ai" with { "resolution-mode": "import" };

import type { Conversation, FrameOptions, Placement } from "./conversation.js";
import type { CallOptions } from "./deadline.js";
import type { Frame } from "./frame.js";
import { findPlace, needsOpener, OPENER, type PlacingOptions, type Target } from "./placing.js";
import type { State, Wake } from "./request.js";
import { framesNewestFirst, without } from "./transient.js";
import { asModel, wrap } from "./vercel/model.js";
import {
  areAlike,
  asksToKeepReasoning,
  guessTarget,
  readSettings,
  type Settings,
  targetOfModel,
  UNSEEN_SETTINGS,
} from "./vercel/provider.js";
import { finish } from "./vercel/request.js";
import { noteResults } from "./vercel/results.js";
import { type Batch, Sealer, stamper } from "./vercel/stamp.js";
import {
  asMessage,
  forStep,
  insertFrames,
  type Memory,
  type Message,
  VIEWS,
  weave,
  type Woven,
} from "./vercel/weave.js";

export interface PrepareFramesOptions extends CallOptions, PlacingOptions {
  /** Gives each step's panes and clock. */
  wake?: () => Wake | PromiseLike<Wake>;
  /** Sees each frame before the model does. */
  onFrame?: (frame: Frame) => void;
  /** Lets other processes decrypt the frames in the messages' metadata. Without it, only this process can. */
  secret?: string | undefined;
}

/** What the adapter needs of the argument of `prepareStep`, and what it returns. */
export type PrepareFrames = <StepModel = LanguageModel>(step: {
  messages: readonly ModelMessage[];
  model?: StepModel;
}) => Promise<{ messages: ModelMessage[]; model?: StepModel }>;

/** One step's prompt, with its frame in place. */
interface Framed {
  messages: Message[];
  placement: Placement;
  batch: Batch;
  view: number;
}

/** What outlasts one call of the SDK. */
interface Thread {
  memory: Memory;
  settings: Settings;
  /** Held weakly, so that an idle thread does not keep the stamps that it has opened. */
  sealer?: WeakRef<Sealer>;
}

const threads = new WeakMap<Conversation, Thread>();

/**
 * Returns a `prepareStep` for `generateText`, `streamText` or `ToolLoopAgent`. Before each model call it puts
 * the thread's frames back where they stood, and a new one last. It keeps them in the provider metadata of
 * the model's replies, so any process that has the history can go on.
 */
export function prepareFrames(
  conversation: Conversation,
  readState: () => State | PromiseLike<State>,
  options: PrepareFramesOptions = {},
): PrepareFrames {
  const { wake, onFrame, timeoutMs, signal, secret, allowSystem = false } = options;
  const sender = Symbol("prepareStep");
  const thread: Thread = threads.get(conversation) ?? { memory: new Map(), settings: UNSEEN_SETTINGS };
  threads.set(conversation, thread);
  const lastSealer = thread.sealer?.deref();
  const sealer = lastSealer?.uses(secret) ? lastSealer : new Sealer(conversation.thread, secret);
  if (sealer !== lastSealer) thread.sealer = new WeakRef(sealer);

  function restore(messages: readonly Message[], target: Target): Woven {
    const woven = weave(messages, { memory: thread.memory, sealer, sender, target });
    if (woven.lostFrames) conversation.host.warnings.once("sealedElsewhere");
    if (woven.droppedThinking) conversation.host.warnings.once("droppedThinking");
    return woven;
  }

  return async <StepModel>(step: { messages: readonly ModelMessage[]; model?: StepModel }) => {
    const state = await readState();
    const { panes, clock } = (wake && (await wake())) ?? {};
    const frameOptions = { panes, clock, timeoutMs, signal };
    const model = asModel(step.model);
    const history = step.messages as readonly Message[];
    const assumedSettings = thread.settings;
    let target = model ? targetOfModel(model, assumedSettings, options) : guessTarget(history, options);
    let framed = await addFrame(conversation, state, restore(history, target), target, frameOptions);
    onFrame?.(framed.placement.frame);
    // A model that the caller chose by name cannot be wrapped, but must still be the one that is called.
    if (!model) return { messages: framed.messages as ModelMessage[], ...(step.model && { model: step.model }) };
    const messages = (allowSystem ? framed.messages.map(forStep) : framed.messages) as ModelMessage[];

    const assumed = target;
    let reframed = false;
    const wrapped = wrap(model, async (call) => {
      const settings = (thread.settings = readSettings(call.providerOptions));
      if (!areAlike(settings, assumedSettings)) target = targetOfModel(model, settings, options);
      if (!reframed && target !== assumed && placesOtherwise(history, assumed, target)) {
        // The first frame was never sent, so it is not one that awaits an answer.
        const woven = { ...restore(call.prompt, target), unanswered: [] };
        framed = await addFrame(conversation, state, woven, target, frameOptions);
        reframed = true;
        onFrame?.(framed.placement.frame);
      }
      const { mayBeTransient, sent } = framed.placement;
      const keepReasoning = asksToKeepReasoning(model, settings, options);
      const prompt = reframed ? framed.messages : call.prompt;
      return {
        call: finish({ ...call, prompt }, { target, legend: conversation.host.legend, mayBeTransient, keepReasoning }),
        stamp: stamper(sealer.seal(framed.batch), framed.view),
        observe(usage) {
          conversation.usage.observe(usage, sent);
        },
      };
    });
    return { messages, model: wrapped as StepModel };
  };
}

/** Reports whether a call's own settings need another frame than the one that was placed without them. */
function placesOtherwise(messages: readonly Message[], assumed: Target, actual: Target): boolean {
  if (assumed.keepsHistory !== actual.keepsHistory || assumed.truncates !== actual.truncates) return true;
  return findPlace(messages, assumed).obstacle !== findPlace(messages, actual).obstacle;
}

async function addFrame(
  conversation: Conversation,
  state: State,
  woven: Woven,
  target: Target,
  options: FrameOptions,
): Promise<Framed> {
  let frames = woven.unanswered.filter(({ role }) => role !== "cleared");
  // Under stateless-redraw, frames that the caller stored are out of date.
  const outdated =
    conversation.redraws && !target.traits.has("binds") ? [...framesNewestFirst(woven.messages, false)] : [];
  const messages = without(woven.messages, outdated) as Message[];
  const standing = messages.slice();
  insertFrames(standing, frames);
  const placement = await conversation.place(state, standing, target, options);
  const { frame, outcome, place } = placement;
  const backOfUser = standing.length - place.index;
  const back = outcome === "user" ? backOfUser : standing.length - place.end;
  const placed = outcome !== "held" && outcome !== "unplaced";
  const vanishes = placed && frame.transient && outcome !== "cleared";
  if (placed) {
    if (!place.obstacle && !target.keepsHistory && needsOpener(frame, standing, place)) {
      frames.push({ role: "user", text: OPENER, back: backOfUser });
    }
    // A keyframe replaces the frames that were never answered.
    if (!frame.isDelta && !frame.transient) frames = [];
    if (!vanishes) frames.push({ role: outcome, text: frame.text, back });
  }
  insertFrames(messages, frames);
  if (vanishes) messages.splice(messages.length - back, 0, asMessage({ role: outcome, text: frame.text }, true));
  if (outcome === "cleared")
    messages[messages.length - back - 1] = asMessage({ role: outcome, text: frame.text }, true);
  const batch = { id: frames.length > 0 ? randomInt(1, VIEWS) : 0, frames, results: noteResults(woven.messages) };
  return { messages, placement, batch, view: woven.remember(batch, vanishes) };
}
