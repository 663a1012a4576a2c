import { inspect } from "node:util";

// Reflection cannot see a #private member, so the class's source is searched for one, or for the
// helpers that tsc, esbuild, Babel and SWC compile it to.
const PRIVATE_MEMBER = /[\s.;{}]#[\p{ID_Start}$_]|_(class_?)?private_?(field|add|get|set)/iu;

/** The prototypes that the program itself defined for a value: those of Object, Map and the like are left out. */
export function userPrototypes(value: object): object[] {
  const prototype = Reflect.getPrototypeOf(value);
  if (!prototype || /\{\s*\[native code\]\s*\}$/.test(classSource(prototype).slice(-40))) return [];
  return [prototype, ...userPrototypes(prototype)];
}

/** Names what, in one of an instance's prototypes, could be either a secret or state that the model needs. */
export function doubtAbout(prototype: object): string | undefined {
  if (PRIVATE_MEMBER.test(classSource(prototype))) return "#private members";
  if (Object.hasOwn(prototype, inspect.custom)) return "a custom inspect, which may mask a field";
  for (const [name, field] of Object.entries(Object.getOwnPropertyDescriptors(prototype))) {
    if (field.get) return `the getter ${name}`;
    if (field.enumerable && typeof field.value !== "function") return `the inherited field ${name}`;
  }
  return undefined;
}

/** The same for an instance's own properties. */
export function doubtAboutFields(instance: object): string | undefined {
  for (const name of Object.getOwnPropertyNames(instance)) {
    const field = Object.getOwnPropertyDescriptor(instance, name);
    if (field?.get && !field.enumerable) return `the getter ${name}`;
    // An underscore marks a field as private, but MongoDB names a document's key this way.
    if (field?.enumerable && name === "_id") return "the field _id";
  }
  return undefined;
}

export function className(value: object): string {
  return (value.constructor as { name: string } | undefined)?.name || "an unnamed class";
}

function classSource(prototype: object): string {
  const constructor: unknown = Object.getOwnPropertyDescriptor(prototype, "constructor")?.value;
  return typeof constructor === "function" ? Function.prototype.toString.call(constructor) : "";
}
