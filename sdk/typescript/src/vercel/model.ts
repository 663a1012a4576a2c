// Wraps an AI SDK model for one step, to finish its request, stamp its reply and read its usage.
import type { Call } from "./message.js";
import type { ReplyPart } from "./stamp.js";

interface Usage {
  inputTokens?: { total?: number; cacheRead?: number; cacheWrite?: number };
  raw?: { prompt_tokens?: unknown };
}

interface Metadata {
  id?: string | undefined;
  modelId?: string | undefined;
  body?: { system_fingerprint?: unknown } | null;
}

type Chunk = ReplyPart & Metadata & { usage?: Usage };

/** A language model of AI SDK 6 or 7, as far as the adapter uses it. */
export interface Model {
  provider: string;
  modelId: string;
  doGenerate(call: Call): PromiseLike<{ content: ReplyPart[]; usage?: Usage; response?: Metadata }>;
  doStream(call: Call): PromiseLike<{ stream: ReadableStream<Chunk> }>;
}

/** One attempt at a step: what to send, and what to do with the reply. */
export interface Attempt {
  call: Call;
  stamp: <Part extends ReplyPart>(part: Part) => Part;
  observe: (response: object) => void;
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
      observe(toResponse(result.response, result.usage));
      return { ...result, content: result.content.map(stamp) };
    },
    async doStream(given) {
      const { call, stamp, observe } = await begin(given);
      const result = await model.doStream(call);
      let metadata: Metadata | undefined;
      const stamping = new TransformStream<Chunk, Chunk>({
        transform(chunk, controller) {
          if (chunk.type === "response-metadata") metadata = { ...metadata, ...chunk };
          if (chunk.type === "finish") observe(toResponse(metadata, chunk.usage));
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

/** The server reads the shape of Chat Completions for any provider. A gateway's own says more: whose it is, and what it wrote. */
function toResponse({ id, modelId, body }: Metadata = {}, { inputTokens, raw }: Usage = {}): object {
  const details = { cached_tokens: inputTokens?.cacheRead, cache_write_tokens: inputTokens?.cacheWrite };
  const usage = raw?.prompt_tokens ? raw : { prompt_tokens: inputTokens?.total, prompt_tokens_details: details };
  return { id, model: modelId, system_fingerprint: body?.system_fingerprint, usage };
}
