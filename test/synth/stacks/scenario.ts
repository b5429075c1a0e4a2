// Short scenarios for stack rules. `spell` in call-events.ts explains the notation of the expected call events.

import { expect, test } from "vitest";
import { onBothPaths } from "../../support/flow-notation.js";
import type { Flow } from "../../support/record-flow.js";
import { callEventsOf, spell } from "./call-events.js";

export function stack(name: string, { expected, ...flow }: Flow & { expected: string }) {
  const words = expected.trim().split(/\s+/).join(" ");
  test(name, async () => expect(spell(await onBothPaths(flow, callEventsOf))).toBe(words));
}

/** Trace of code without conditional branches: it starts at the first place, and indirect branches go to the rest. */
export const through = (places: string) => (packets) => {
  const [first, ...targets] = places.trim().split(/\s+/);
  return targets.reduce((trace, target) => trace.tip(target), packets.psb(first)).pgd();
};

/** `mov %rsp,(%rdi)`, and `mov %rsi,%rsp`. */
export const [SAVE_STACK, LOAD_STACK] = ["bytes 48 89 27", "bytes 48 89 f4"];
