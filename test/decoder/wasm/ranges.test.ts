import { expect, test } from "vitest";
import { RangeCache } from "../../../decoder/code/range-layout.js";
import { linesOf, textOf } from "../../support/itrace.js";
import { recordFlow } from "../../support/record-flow.js";

test("names stay right once the records of ranges have gone round", async () => {
  const names = Array.from({ length: RangeCache.Records + 100 }, (_, index) => `f${index}`);
  // The second lap comes to new addresses in functions whose records have made way.
  const targets = [0, 1].flatMap((offset) => names.map((name) => [name, offset]));
  const recording = recordFlow({
    code: ["main", ...names].map((name) => `${name}: nop; jmp *`).join("\n"),
    packets: (p) => targets.reduce((packets, [name, offset]) => packets.tip(`${name}+${offset}`), p.psb("main")),
  });
  const lines = linesOf(await textOf(recording, { itrace: "b", fields: "ip,sym,symoff,addr" }));
  const named = lines.map((line) => line.split(" ").at(-1));
  expect(named.join() === targets.map(([name, offset]) => `${name}+0x${offset}`).join()).toBe(true);
});
