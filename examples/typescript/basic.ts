// Three turns of an agent that places its own frames: a keyframe, a delta, and a keyframe again once the history is summarised.
import { anchor, Client, type FrameMessage, UNKNOWN } from "kernelframe";

const client = new Client(process.env.KERNELFRAME_ADDR);
const conversation = client.conversation();

const state = {
  account: 90071992547409931n,
  opened: new Date("2026-03-02T14:30:00Z"),
  positions: new Map([["BRK.B", { qty: 5, mark: 412.5 }]]),
  budget: { wakesLeft: 12, marginUsed: UNKNOWN },
};
let messages: (FrameMessage | { role: "system" | "assistant"; content: string })[] = [
  { role: "system", content: await client.legend() },
];

async function takeTurn(): Promise<void> {
  const panes = [{ title: "News", body: "Fed holds rates.", restates: [anchor("positions", "BRK.B", "qty")] }];
  const frame = await conversation.frame(state, messages, { panes });
  messages.push({ role: "user", content: frame.text });
  console.log(`--- ${frame.isDelta ? "delta" : `keyframe (${frame.reason})`}\n${frame.text}`);

  // Call the model here.
  messages.push({ role: "assistant", content: "Holding." });
  state.budget.wakesLeft--;
}

await takeTurn();
await takeTurn();
messages = [...messages.slice(0, 1), { role: "user", content: "Summary: the agent has held its position." }];
await takeTurn();
