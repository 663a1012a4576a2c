// Applies the server's edits. Whatever a path goes into is copied, so the caller's objects never change.
import { type Edit, Operation } from "./gen/kernelframe/v1/frame_service_pb.js";
import { isItem, type Item } from "./json.js";

export const plainKey = (key: string) => key.replaceAll("_", "").toLowerCase();

/** Returns an edited copy of a request or of a list of messages. */
export function applyEdits<Root extends object>(root: Root, edits: readonly Edit[]): Root {
  const copies = new Set<unknown>();
  function copyOf(value: unknown): Item {
    if (copies.has(value)) return value as Item;
    const copy = Array.isArray(value) ? value.slice() : { ...(value as object | undefined) };
    copies.add(copy);
    return copy;
  }

  const edited = copyOf(root);
  for (const edit of edits) {
    let holder = edited;
    for (const step of edit.path.slice(0, -1)) {
      const key = keyIn(holder, step);
      holder = holder[key] = copyOf(holder[key]);
    }
    apply(holder, keyIn(holder, edit.path.at(-1) ?? ""), edit);
  }
  return edited as Root;
}

function keyIn(holder: Item, step: string): string {
  if (step === "__proto__") throw new Error("the server's edit has a path that is not data");
  if (Array.isArray(holder) || Object.hasOwn(holder, step)) return step;
  return Object.keys(holder).find((key) => plainKey(key) === plainKey(step)) ?? step;
}

function apply(holder: Item, key: string, { operation, valueJson }: Edit): void {
  const value: unknown = valueJson ? JSON.parse(valueJson) : undefined;
  const old = holder[key];
  const list = Array.isArray(holder) ? (holder as unknown[]) : undefined;
  if (operation === Operation.SET) holder[key] = value;
  else if (operation === Operation.INSERT && list) list.splice(Number(key), 0, value);
  else if (operation === Operation.REMOVE && list) list.splice(Number(key), 1);
  else if (operation === Operation.REMOVE) Reflect.deleteProperty(holder, key);
  else if (operation === Operation.WRAP && isItem(value)) holder[key] = [{ ...value, text: old }];
  else if (operation === Operation.EXTEND && typeof old === "string") holder[key] = old + String(value);
  else throw new Error("the server's edit does not fit the request");
}

/** Returns a copy of the list without the members at these indexes. */
export function without<Member>(list: readonly Member[], indexes: readonly number[]): Member[] {
  let next = 0;
  return indexes.length === 0 ? list.slice() : list.filter((_, i) => i !== indexes[next] || !++next);
}
