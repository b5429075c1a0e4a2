// Nested objects of numbers, in half the memory. V8 gives each object a header, each double a box of its own, and
// each typed array two hundred bytes, and every worker keeps some such objects for every thread of a recording.

import { cached } from "../../decoder/memory/cached.js";
import { NumberPacker, NumberUnpacker } from "./packed-numbers.js";

/** Plain data, from which `unpackObject` makes a copy of a `T`. */
export interface PackedObject<T> {
  /** The `Kind` of each value, and its numbers. */
  readonly numbers: string;
  /** In their order: the keys of each object, and the values that are kept as they are. */
  readonly others: readonly unknown[];
  /** Only for the type checker. */
  readonly of?: T;
}

const enum Kind {
  Number,
  False,
  True,
  Undefined,
  Words,
  Object,
  Other,
}

/** A longer array gains little, and takes long. */
const MAX_WORDS = 256;

export class ObjectPacker {
  private readonly out = new NumberPacker();
  /** So that objects with the same keys share their list. */
  private readonly keyLists = new Map<string, readonly string[]>();

  pack<T extends object>(value: T): PackedObject<T> {
    const others: unknown[] = [];
    this.put(value, others);
    // An array that has grown has room to spare, and its copy has none.
    return { numbers: this.out.take(), others: others.slice() };
  }

  private put(value: unknown, others: unknown[]): void {
    const { out } = this;
    if (typeof value === "number") {
      out.put(Kind.Number);
      out.put(value);
    } else if (typeof value === "boolean") out.put(value ? Kind.True : Kind.False);
    else if (value === undefined) out.put(Kind.Undefined);
    else if (value instanceof Int32Array && value.length <= MAX_WORDS) {
      out.put(Kind.Words);
      out.put(value.length);
      for (const word of value) out.put(word);
    } else if (value?.constructor === Object) {
      out.put(Kind.Object);
      others.push(this.keysOf(value));
      for (const member of Object.values(value)) this.put(member, others);
    } else {
      out.put(Kind.Other);
      others.push(value);
    }
  }

  private keysOf(value: object): readonly string[] {
    const keys = Object.keys(value);
    return cached(this.keyLists, keys.join(), () => keys);
  }
}

export function unpackObject<T>({ numbers, others }: PackedObject<T>): T {
  const from = new NumberUnpacker(numbers);
  let taken = 0;
  const next = (): unknown => {
    const kind = from.next();
    if (kind === Kind.Number) return from.next();
    if (kind === Kind.False || kind === Kind.True) return kind === Kind.True;
    if (kind === Kind.Undefined) return undefined;
    if (kind === Kind.Words) return wordsOf(from);
    if (kind === Kind.Other) return others[taken++];
    const object: Record<string, unknown> = {};
    for (const key of others[taken++] as readonly string[]) object[key] = next();
    return object;
  };
  return next() as T;
}

function wordsOf(from: NumberUnpacker): Int32Array {
  const words = new Int32Array(from.next());
  for (let at = 0; at < words.length; at++) words[at] = from.next();
  return words;
}
