// The columns of the grid. A scenario gives an agent's turns, or the reason why that cell cannot exist.
//
// A turn has the model's `replies`, and what comes before them: the user may `say` something, `regenerate` the last
// reply, or `decide` on the calls that a `needsApproval` turn left open, and a `summary` may replace the history.
// `keyframe` says that the turn must start with one. Every other frame but the first must be a delta.

// Longer than the part of a prompt that may miss the cache, so that a cache which stops short of a reply is seen.
const TEXT = { text_tokens: 150 };
const calls = (count) => ({ tool_calls: Array(count).fill({}) });
const thinking = (replies) => replies.map((reply) => ({ ...reply, thinking: true }));

const chat = (say, more) => ({ say, replies: [TEXT], ...more });

/** Where a tool loop has no safe place for a frame, it can go on only while the state stands still. */
const loop = (agent, say, replies, more) => ({
  say,
  replies,
  still: Boolean(agent.obstacle && !agent.options),
  ...more,
});

const SERVER_TOOLS = { anthropic: "done", "openai-responses": "web_search", gemini: "code_execution" };

export const SCENARIOS = {
  "chat turns": () => [chat("Start."), chat("Go on."), chat(undefined)],

  // Twelve calls and their results are more blocks than Anthropic looks back for a cached prefix.
  "parallel tools": (agent) => [loop(agent, "Start.", [calls(12), TEXT]), chat("Go on.")],

  "server tools"({ provider, aiSdk }) {
    if (provider === "gemini" && aiSdk === 6) {
      return "this version of the AI SDK sends code execution back as a call with no result, adapter or not";
    }
    if (provider === "openai-chat") return "Chat Completions puts no server tool's call or result in the messages";
    if (provider === "bedrock") return "Claude and Llama have no server tools on Converse";
    const done = { replies: [{ server_tool: SERVER_TOOLS[provider], ...TEXT }] };
    if (provider !== "anthropic") return [chat("Start.", done), chat(undefined, { options: { allowSystem: false } })];
    const pending = { replies: [{ server_tool: "pending", ...calls(1) }, TEXT], still: true };
    const paused = { replies: [{ server_tool: "paused" }, TEXT], still: true };
    return [chat("Start.", done), chat("Again.", pending), chat("Once more.", paused), chat("Go on.")];
  },

  approvals: (agent) => [
    loop(agent, "Start.", [calls(2)], { needsApproval: true }),
    loop(agent, undefined, [TEXT], { decide: true }),
    chat("Go on."),
  ],

  thinking(agent) {
    if (!agent.thinks) return "this model returns no reasoning on this API";
    return [loop(agent, "Start.", thinking([calls(1), calls(1), TEXT])), chat("Go on.", { replies: thinking([TEXT]) })];
  },

  regenerate: () => [chat("Start."), chat("Go on."), chat(undefined, { regenerate: true }), chat("Better.")],

  summaries: (agent) => [
    loop(agent, "Start.", [calls(1), TEXT]),
    chat("Summary: it bought.", { summary: true, keyframe: true }),
    chat("Go on."),
  ],

  "a summary by the provider"({ provider, aiSdk }) {
    if (provider === "openai-responses" && aiSdk === 6) return "this version of the AI SDK has no OpenAI compaction";
    if (!["anthropic", "openai-responses"].includes(provider)) return "this API has no compaction";
    const compacting = { replies: [{ compaction: "It bought. ".repeat(500), ...TEXT }] };
    return [chat("Start."), chat("Go on.", compacting), chat("And now?", { keyframe: true }), chat("Again.")];
  },

  "history that the provider keeps"(agent) {
    if (agent.provider !== "openai-responses") return "only the Responses API has previous_response_id";
    if (agent.example) return "the example sends its whole input";
    const chained = { chained: true };
    return [chat("Start.", chained), loop(agent, "Go on.", [calls(2), TEXT], chained), chat("Go on.", chained)];
  },

  "the state moves where a user message would do harm"({ provider, obstacle, options }) {
    const reason = provider === "anthropic" ? "server_tool" : obstacle;
    if (!reason) return "this model takes a user message after any tool result";
    const replies = [{ ...calls(1), ...(provider === "anthropic" && { server_tool: "pending" }) }, TEXT];
    const refused = {
      say: "Start.",
      replies: replies.slice(0, 1),
      options: { allowSystem: false },
      noSafePlace: reason,
    };
    return options?.allowSystem ? [refused, { say: "Again.", replies, summary: true, keyframe: true }] : [refused];
  },
};

/** Each of these turns is taken by a new process. */
export function turnsInNewProcesses(agent) {
  const thought = agent.thinks ? thinking : (replies) => replies;
  return [
    loop(agent, "Start.", thought([calls(2)]), { needsApproval: true }),
    loop(agent, undefined, thought([TEXT]), { decide: true }),
    loop(agent, "Go on.", thought([calls(2), TEXT])),
  ];
}
