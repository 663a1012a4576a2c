// Without a frame the model would act on old state. So skip the turn, do what is safe without the
// model, and try again at the next one: the client reconnects by itself, and starts with a keyframe.
import { Client, UnavailableError } from "kernelframe";

const client = new Client(process.env.KERNELFRAME_ADDR, { timeoutMs: 2000 });
const conversation = client.conversation();
const state = { orders: [{ id: "o1", px: 4.85 }] };

try {
  const { messages } = await conversation.append(state, [{ role: "user", content: "Manage my orders." }]);
  console.log(`Calling the model with ${messages.length} messages.`);
} catch (error) {
  // Any other error is a fault in the request, which waiting will not mend.
  if (!(error instanceof UnavailableError)) throw error;
  console.log(`Skipping this turn (${error.message}).`);
  for (const order of state.orders) console.log(`Cancelling ${order.id}, which nobody is watching.`);
}
