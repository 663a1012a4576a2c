// The AI SDK's two versions, each with its providers.
import * as bedrock6 from "@ai-sdk/amazon-bedrock";
import * as anthropic6 from "@ai-sdk/anthropic";
import * as google6 from "@ai-sdk/google";
import * as openai6 from "@ai-sdk/openai";
import * as compatible6 from "@ai-sdk/openai-compatible";
import * as ai6 from "ai";
import * as ai7 from "ai7";
import * as anthropic7 from "anthropic7";
import * as bedrock7 from "bedrock7";
import * as compatible7 from "compatible7";
import * as google7 from "google7";
import * as openai7 from "openai7";

globalThis.AI_SDK_LOG_WARNINGS = false;

export const AI_SDKS = {
  6: { ai: ai6, ...anthropic6, ...openai6, ...compatible6, ...google6, ...bedrock6 },
  7: { ai: ai7, ...anthropic7, ...openai7, ...compatible7, ...google7, ...bedrock7 },
};

/** Returns an AI SDK model, and the tools that its provider runs. */
export function aiModel(sdk, { provider, model, asOpenAi }, url) {
  const settings = { baseURL: url, apiKey: "dummy" };
  if (provider === "anthropic") {
    const anthropic = sdk.createAnthropic(settings);
    return { model: anthropic(model), serverTools: { web_search: anthropic.tools.webSearch_20250305() } };
  }
  if (provider === "openai-responses") {
    const openai = sdk.createOpenAI(settings);
    return { model: openai(model), serverTools: { web_search: openai.tools.webSearch() } };
  }
  if (provider === "gemini") {
    const google = sdk.createGoogleGenerativeAI(settings);
    return { model: google(model), serverTools: { code_execution: google.tools.codeExecution({}) } };
  }
  if (provider === "bedrock") return { model: sdk.createAmazonBedrock({ ...settings, region: "us-east-1" })(model) };
  if (asOpenAi || model.startsWith("gpt")) return { model: sdk.createOpenAI(settings).chat(model) };
  return { model: sdk.createOpenAICompatible({ ...settings, name: "vllm", includeUsage: true })(model) };
}
