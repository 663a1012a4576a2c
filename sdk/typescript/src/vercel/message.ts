// What the AI SDK's model messages and a provider's prompt have in common.

export type ProviderOptions = Partial<Record<string, Partial<Record<string, unknown>>>>;

export interface Holder {
  providerOptions?: ProviderOptions | undefined;
}

export interface Message extends Holder {
  role: string;
  content: string | readonly Part[];
}

export interface Part extends Holder {
  type: string;
  text?: string;
  kind?: string;
  mediaType?: string;
  toolCallId?: string;
  toolName?: string;
  input?: unknown;
  providerExecuted?: boolean;
  output?: (Holder & { type: string; value?: unknown; reason?: string }) | undefined;
}

/** The options of `doGenerate` and `doStream`, as far as the adapter reads them. */
export interface Call extends Holder {
  prompt: readonly Message[];
  tools?: (Holder & { id?: string; name?: string; description?: string; inputSchema?: unknown })[] | undefined;
}

const NO_PARTS: readonly Part[] = [];

export function partsOf(message: Message | undefined): readonly Part[] {
  return typeof message?.content === "object" ? message.content : NO_PARTS;
}

/** Returns the option of this name, under whichever provider's name it stands. */
export function optionOf({ providerOptions }: Holder, name: string): unknown {
  for (const provider in providerOptions) {
    const value = providerOptions[provider]?.[name];
    if (value != null) return value;
  }
  return undefined;
}

export function withOption<Own extends Holder>(holder: Own, provider: string, name: string, value: unknown): Own {
  const { providerOptions } = holder;
  return {
    ...holder,
    providerOptions: { ...providerOptions, [provider]: { ...providerOptions?.[provider], [name]: value } },
  };
}

/** Returns the signature of a part that is signed thinking. */
export function signatureOf(part: Part): unknown {
  if (part.type !== "reasoning") return undefined;
  return optionOf(part, "signature") ?? optionOf(part, "redactedData") ?? optionOf(part, "redactedContent");
}

/** Makes a frame a message, with a flag by which it is known if it comes back. */
export function asMessage({ role, text }: { role: string; text: string }): Message {
  const kernelframe = { woven: true };
  if (role === "user") return { role, content: [{ type: "text", text }], providerOptions: { kernelframe } };
  const clearing = role === "cleared" && { anthropic: { clearAt: "next_user_message" } };
  return { role: "system", content: text, providerOptions: { kernelframe, ...clearing } };
}

export function isWoven({ providerOptions }: Message): boolean {
  return providerOptions?.kernelframe?.woven === true;
}
