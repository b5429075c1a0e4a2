import { join } from "node:path";
import { expect, test } from "vitest";
import { textOf, using } from "../support/itrace.js";
import { recordFlow } from "../support/record-flow.js";

const recorded = recordFlow({
  code: "main: call f; call f; call f; syscall   f: ret",
  timed: true,
  packets: (p) => p.psb("main", { tsc: 1000 }).tnt("TTT").pgd(),
});

test("an event that is made from a call prints as it does from a file, whatever its values", async () => {
  const rows = [
    { big: 7, text: "plain", stack: [recorded.address("f"), 0x1234n] },
    { big: 2n ** 64n - 1n, text: "é\x1b[0m\n", stack: [recorded.address("main+5"), 0n, 0x1234n] },
    { big: 2 ** 32, text: "", stack: [] },
  ];
  let next = 0;
  const event = { name: "odd", fields: "u64 big; char text[]; unsigned long stack[]", values: () => rows[next++ % 3] };
  const events = [{ event }, { event: "synthetic:call_latency" }];
  const path = join(recorded.folder, "injected.data");
  await using(recorded, (recording) => recording.inject(path, { events }));
  const text = await textOf(recorded, { events });
  expect(text).toContain("big=18446744073709551615, text=é\\x1b[0m\\x0a, stack=STACK:\n=> main+0x5/0x11\n");
  expect(text).toBe(await textOf({ ...recorded, path }, {}));
});
