// Sets a cache marker in a prompt, as the option by which one of the SDK's providers takes it.
import type { Provider } from "../turn.js";
import { type Holder, type Part, partsOf, withOption } from "./message.js";
import { type Source, textOf } from "./wire.js";

export interface Marker {
  source: Source;
  /** Its name on the wire. */
  kind: string;
  value: unknown;
  /** On the wire it belongs on the message, and not on a block. */
  onMessage: boolean;
}

const OPTIONS: Partial<Record<string, [provider: string, name: string]>> = {
  cache_control: ["anthropic", "cacheControl"],
  cachePoint: ["bedrock", "cachePoint"],
  prompt_cache_breakpoint: ["openai", "promptCacheBreakpoint"],
};

export function setMarker(marker: Marker, provider: Provider): void {
  const { source, kind, value } = marker;
  const option = OPTIONS[kind];
  if (!option) throw new Error("the server's cache marker is of an unknown kind");
  set(source, ...option, value);
  if (provider === "openai-chat" && kind === "cache_control") setForCompatible(marker);
}

/** The openai-compatible provider copies its options to the wire, but has blocks only for a file, or in a user message of several parts. */
function setForCompatible({ source, kind, value, onMessage }: Marker): void {
  const { message } = source;
  const isReply = message.role === "assistant";
  const said = partsOf(message).flatMap(({ type, text }) => (type === "text" ? text : []));
  const text = isReply ? said.join("") : textOf(source);
  const isBlock = text === undefined || (message.role === "user" && partsOf(message).length > 1);
  if (onMessage || isBlock) set(source, "openaiCompatible", kind, value);
  else set(isReply ? { message } : source, "openaiCompatible", "content", [{ type: "text", text, [kind]: value }]);
}

function set(source: Source, provider: string, name: string, value: unknown): void {
  const { message, part } = source;
  const marked: Holder = withOption(part ?? message, provider, name, value);
  if (part) message.content = partsOf(message).with(partsOf(message).indexOf(part), (source.part = marked as Part));
  else message.providerOptions = marked.providerOptions;
}
