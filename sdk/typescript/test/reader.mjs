// Reads the frames of a state that is a flat object of whole numbers. It shares no code with the client.
import assert from "node:assert/strict";

/** The text of every message that starts as a frame does, whatever its role. */
export const framesIn = (messages) => messages.map(({ content }) => content).filter((text) => /^KERNEL /.test(text));

/** Returns the state that a model would read from these messages. */
export function compose(messages) {
  const frames = framesIn(messages);
  const keyframe = frames.findLastIndex((text) => text.startsWith("KERNEL (complete"));
  assert.ok(keyframe >= 0, "there is no keyframe");
  const state = {};
  for (const text of frames.slice(keyframe)) {
    const [, ...lines] = text.split("\n\n")[0].trimEnd().split("\n");
    for (const word of lines.flatMap((line) => line.split(" "))) {
      const [, name, value] = /^(\w+)=(\d+)$/.exec(word) ?? assert.fail(`cannot read ${word} in ${text}`);
      state[name] = Number(value);
    }
  }
  return state;
}
