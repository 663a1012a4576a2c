// Adds the legend to a request's system prompt, unless it is there already.
import { textsOf } from "./holding.js";
import { at, isItem, type Item, roleOf } from "./messages.js";
import type { Provider } from "./models.js";

/** Changes `request` and `messages`, which are copies, but nothing inside them. */
export function addLegend(provider: Provider, request: Item, messages: unknown[], legend: string): void {
  const typed = { type: "text", text: legend };
  const untyped = { text: legend };
  const holdsLegend = (content: unknown) => textsOf({ content }).some((text) => text.includes(legend.trimEnd()));

  function extend(prompt: unknown, part: object): unknown {
    if (holdsLegend(prompt)) return prompt;
    if (Array.isArray(prompt)) return [...(prompt as unknown[]), part];
    if (isItem(prompt)) return prompt.parts ? { ...prompt, parts: extend(prompt.parts, part) } : extend([prompt], part);
    return typeof prompt === "string" && prompt ? `${prompt}\n\n${legend}` : legend;
  }

  const { system, config, instructions } = request;
  if (provider === "anthropic") {
    request.system = extend(
      typeof system === "string" && system ? [{ type: "text", text: system }] : system || [],
      typed,
    );
  } else if (provider === "bedrock") {
    request.system = extend(system ?? [], untyped);
  } else if (provider === "gemini") {
    // Gemini refuses a system instruction beside cached content.
    if (at(config, "cachedContent")) return;
    request.config = { ...(config as object), systemInstruction: extend(at(config, "systemInstruction"), untyped) };
  } else {
    const firstOther = messages.findIndex((message) => roleOf(message) !== "system");
    const leading = messages.slice(0, firstOther < 0 ? undefined : firstOther) as Item[];
    if (leading.some(({ content }) => holdsLegend(content))) return;
    if (provider === "openai-responses") request.instructions = extend(instructions, typed);
    else if (leading[0]) messages[0] = { ...leading[0], content: extend(leading[0].content, typed) };
    else messages.unshift({ role: "system", content: legend });
  }
}
