import type { LanguageModel, ModelMessage } from "ai" with { "resolution-mode": "import" };

import type { Conversation } from "./conversation.js";
import type { CallOptions } from "./deadline.js";
import type { Frame } from "./frame.js";
import { Action, Purpose } from "./gen/kernelframe/v1/frame_service_pb.js";
import type { State, Wake } from "./request.js";
import type { PlacingOptions } from "./turn.js";
import { Draft } from "./vercel/draft.js";
import { type Call, type Message, partsOf } from "./vercel/message.js";
import { asModel, type Attempt, type Model, wrap } from "./vercel/model.js";
import { guessProvider, providerOf, toSettings, withSettings } from "./vercel/settings.js";
import { Sealer, stamper, type StoredFrame } from "./vercel/stamp.js";
import { type Memory, weave } from "./vercel/weave.js";
import { translatorFor } from "./vercel/wire.js";

const LOST_FRAMES =
  "Stored frames could not be decrypted, so the thread goes on with a keyframe, and without the provider's cache or " +
  "any reasoning that is bound to them. That is expected where a chat was copied from another thread. Otherwise, use " +
  "client.conversation(id) with the thread's id, and give prepareFrames the same secret in every process.";

const NO_MARKERS =
  "This model is cached only where a request has cache markers, and @ai-sdk/openai cannot send them. " +
  "Make the model with @ai-sdk/openai-compatible or @ai-sdk/anthropic.";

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

/** What outlasts one call of the SDK. */
interface Thread {
  memory: Memory;
  /** Held weakly, so that an idle thread does not keep the stamps that it has opened. */
  sealer?: WeakRef<Sealer>;
}

const threads = new WeakMap<Conversation, Thread>();

/**
 * Returns a `prepareStep` for `generateText`, `streamText` or `ToolLoopAgent`. Before each model call it puts
 * the thread's frames back where they stood, and adds a new one. It keeps them in the provider metadata of
 * the model's replies, so any process that has the history can go on.
 */
export function prepareFrames(
  conversation: Conversation,
  readState: () => State | PromiseLike<State>,
  options: PrepareFramesOptions = {},
): PrepareFrames {
  const { host } = conversation;
  const { wake, onFrame, secret, allowSystem } = options;
  const sender = Symbol("prepareStep");
  const thread: Thread = threads.get(conversation) ?? { memory: [] };
  threads.set(conversation, thread);
  const lastSealer = thread.sealer?.deref();
  const sealer = lastSealer?.uses(secret) ? lastSealer : new Sealer(conversation.thread, secret);
  if (sealer !== lastSealer) thread.sealer = new WeakRef(sealer);

  /** With no model there are only the step's messages, so no legend, marker or setting can be added. */
  async function prepare(state: State, stepWake: Wake, call: Call, model?: Model): Promise<Attempt> {
    const provider = model ? providerOf(model) : guessProvider(call.prompt);
    const roles: StoredFrame["role"][] = ["user"];
    if (allowSystem && provider !== "gemini" && provider !== "bedrock") roles.push("system");
    if (allowSystem && provider === "anthropic" && model) roles.push("cleared");
    const woven = weave(call.prompt, { memory: thread.memory, sealer, sender, roles });
    if (woven.lostFrames) host.warn("lost_frames", LOST_FRAMES);
    // On Chat Completions the server puts the legend where stored histories had it, and may choose a briefer one.
    const noLegend = !model || provider !== "openai-chat";
    if (model && noLegend) {
      if (!host.legend) await conversation.read(options);
      addLegend(woven.messages, host.legend);
    }

    // The SDK's provider for DeepSeek runs the parts of a message together, so a frame would start in mid-line.
    const joins = model !== undefined && !model.provider.startsWith("deepseek");
    const draft = new Draft(provider, woven.messages, joins);
    const settings = toSettings(provider, call, model?.modelId, draft.system.sources);
    const isUnbound = (message: Message) => partsOf(message).some((part) => woven.unbound.has(part));
    const unbound = woven.unbound.size > 0 ? draft.given.flatMap((message, i) => (isUnbound(message) ? i : [])) : [];
    const { response, frame, needed, observe } = await conversation.ask(
      Action.PREPARE,
      state,
      draft.given,
      { ...options, ...stepWake, provider, markers: model ? options.markers : false },
      { settings, translator: translatorFor(provider), placing: { unbound, noLegend, noClearAt: !model } },
    );
    const prompt = draft.apply(response, needed);
    const dropsMarkers =
      model?.provider === "openai.chat" && draft.markers.some(({ kind }) => kind === "cache_control");
    if (dropsMarkers) host.warn("no_markers", NO_MARKERS);
    const vanishes = frame.transient && response.send.some(({ purpose }) => purpose === Purpose.FRAME);
    const { batch, view } = woven.remember(draft.kept, vanishes);
    onFrame?.(frame);
    const stamp = stamper(sealer.seal(batch), view);
    return { call: withSettings({ ...call, prompt }, settings, draft.settingEdits), stamp, observe };
  }

  return async <StepModel>(step: { messages: readonly ModelMessage[]; model?: StepModel }) => {
    const state = await readState();
    const { panes, clock } = (wake && (await wake())) ?? {};
    const model = asModel(step.model);
    if (!model) {
      const { call } = await prepare(state, { panes, clock }, { prompt: step.messages });
      // A model that the caller chose by name cannot be wrapped, but must still be the one that is called.
      return { messages: call.prompt as ModelMessage[], ...(step.model && { model: step.model }) };
    }
    // Only the model sees the whole request: the system prompt, the tools and the provider's options.
    const wrapped = wrap(model, (call) => prepare(state, { panes, clock }, call, model));
    return { messages: step.messages as ModelMessage[], model: wrapped as StepModel };
  };
}

/** Stored thinking is bound to the legend's bytes and to this place for it. */
function addLegend(messages: Message[], legend: string): void {
  const firstOther = messages.findIndex(({ role }) => role !== "system");
  const texts = messages.slice(0, firstOther < 0 ? undefined : firstOther).map(({ content }) => content as string);
  if (texts.some((text) => text.includes(legend.trimEnd()))) return;
  if (texts.length === 0) messages.unshift({ role: "system", content: legend });
  else messages[0] = { ...messages[0], role: "system", content: texts[0] ? `${texts[0]}\n\n${legend}` : legend };
}
