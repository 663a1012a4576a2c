// Wraps an AI SDK model for one step, to finish its request, stamp its reply and read its usage.
import { countAt, type Usage } from "../usage.js";
import type { Named } from "./provider.js";
import type { Call } from "./request.js";
import type { ReplyPart } from "./stamp.js";

type Chunk = ReplyPart & { usage?: unknown };

/** A language model of AI SDK 6 or 7, as far as the adapter uses it. */
export interface Model extends Named {
  doGenerate(call: Call): PromiseLike<{ content: ReplyPart[]; usage: unknown }>;
  doStream(call: Call): PromiseLike<{ stream: ReadableStream<Chunk> }>;
}

/** One attempt at a step: what to send, and what to do with the reply. */
export interface Attempt {
  call: Call;
  stamp: <Part extends ReplyPart>(part: Part) => Part;
  observe: (usage: Usage) => void;
}

const originals = new WeakMap<object, Model>();

/** Returns the model that a step was given, without our wrapper. A model's name alone cannot be wrapped. */
export function asModel(model: unknown): Model | undefined {
  if (typeof model !== "object" || model === null || !("doGenerate" in model)) return undefined;
  return originals.get(model) ?? (model as Model);
}

export function wrap(model: Model, begin: (call: Call) => Promise<Attempt>): Model {
  const methods: Pick<Model, "doGenerate" | "doStream"> = {
    async doGenerate(given) {
      const { call, stamp, observe } = await begin(given);
      const result = await model.doGenerate(call);
      observe(toUsage(result.usage));
      return { ...result, content: result.content.map(stamp) };
    },
    async doStream(given) {
      const { call, stamp, observe } = await begin(given);
      const result = await model.doStream(call);
      const stamping = new TransformStream<Chunk, Chunk>({
        transform(chunk, controller) {
          if (chunk.type === "finish") observe(toUsage(chunk.usage));
          controller.enqueue(stamp(chunk));
        },
      });
      return { ...result, stream: result.stream.pipeThrough(stamping) };
    },
  };
  // A proxy keeps whatever else a model has, in either version of the SDK.
  const wrapped = new Proxy(model, {
    get: (target, name) => Reflect.get(Object.hasOwn(methods, name) ? methods : target, name) as unknown,
  });
  originals.set(wrapped, model);
  return wrapped;
}

function toUsage(usage: unknown): Usage {
  return { prompt: countAt(usage, "inputTokens", "total"), cached: countAt(usage, "inputTokens", "cacheRead") };
}
