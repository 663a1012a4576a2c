// The state and the tool that the tool-use examples share.
import type { Frame } from "kernelframe";

export const address = process.env.KERNELFRAME_ADDR;
export const task = "Buy two lots, one at a time.";

export class Desk {
  readonly state = {
    cash: 1000,
    limits: { maxQty: 20, flatBy: "15:55", mode: "paper" },
    position: { symbol: "SPXW-5240C", qty: 0, mark: 9.85 },
  };

  buy(): string {
    this.state.position.qty++;
    this.state.cash -= 10;
    return "Filled.";
  }

  readonly show = (frame: Frame): void => {
    console.log(`--- ${frame.isDelta ? "delta" : `keyframe (${frame.reason})`}\n${frame.text}`);
  };
}
