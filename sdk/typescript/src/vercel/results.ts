// A trip through UI messages puts tool results in the order of their calls, moves a server tool's late result back
// beside its call, and rewords errors and denials. That would cut the cache, and void the thinking that is bound to
// the earlier prompt. So a stamp notes how the results stood when its reply was asked for, and they are put back so.
import { type Message, type Part, partsOf } from "./message.js";

export interface Results {
  /** The calls whose results ended the prompt, in the order of those results. */
  order: string[];
  /** The outputs among them that were errors or denials, by call. */
  failures: [string, Part["output"]][];
  /** The server tools' calls that had no result yet. */
  pending: string[];
}

const isResult = ({ type }: Part) => type === "tool-result";
const isFailure = ({ output }: Part) => /^error-|^execution-denied$/.test(output?.type ?? "");
const idOf = ({ toolCallId = "" }: Part) => toolCallId;

/** Returns where the model's own messages and the tool results at the end of the list begin. */
function loopStart(messages: readonly Message[]): number {
  return messages.findLastIndex(({ role, providerOptions }) => role === "user" && !providerOptions?.kernelframe) + 1;
}

function resultsStart(messages: readonly Message[]): number {
  return messages.findLastIndex(({ role }) => role !== "tool") + 1;
}

/** Returns nothing if a trip through UI messages could change nothing. */
export function noteResults(messages: readonly Message[]): Results | undefined {
  if (messages.at(-1)?.role === "user") return undefined;
  const last = messages.slice(resultsStart(messages)).flatMap(partsOf).filter(isResult);
  const loop = messages.slice(loopStart(messages)).flatMap(partsOf);
  const answered = new Set(loop.filter(isResult).map(idOf));
  const pending = loop.filter(
    (part) => part.type === "tool-call" && part.providerExecuted && !answered.has(idOf(part)),
  );
  const failures = last.filter(isFailure);
  if (last.length < 2 && failures.length + pending.length === 0) return undefined;
  return {
    order: last.map(idOf),
    failures: failures.map((part) => [idOf(part), part.output]),
    pending: pending.map(idOf),
  };
}

/** Puts the results that end `messages` as they stood, and returns the reply that follows them. */
export function restoreResults(messages: Message[], reply: Message, results: Results): Message {
  const { order, failures, pending } = results;
  const start = resultsStart(messages);
  const parts = messages.slice(start).flatMap(partsOf);
  const standing = parts.filter(isResult);
  const reworded = new Map(failures);
  const restored = standing
    .toSorted((a, b) => order.indexOf(idOf(a)) - order.indexOf(idOf(b)))
    .map((part) =>
      isFailure(part) && reworded.has(idOf(part)) ? { ...part, output: reworded.get(idOf(part)) } : part,
    );
  if (restored.some((part, i) => part !== standing[i])) {
    const content = [...parts.filter((part) => !isResult(part)), ...restored];
    messages.splice(start, Infinity, { ...messages.at(-1), role: "tool", content });
  }
  if (pending.length === 0 || typeof reply.content === "string") return reply;

  const isLate = (part: Part) => isResult(part) && pending.includes(idOf(part));
  const late: Part[] = [];
  for (let i = loopStart(messages); i < messages.length; i++) {
    const [message, own] = [messages[i], partsOf(messages[i])];
    if (message?.role !== "assistant" || !own.some(isLate)) continue;
    late.push(...own.filter(isLate));
    messages[i] = { ...message, content: own.filter((part) => !isLate(part)) };
  }
  return late.length > 0 ? { ...reply, content: [...late, ...reply.content] } : reply;
}
