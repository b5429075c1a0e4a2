import { describe, expect, test } from "vitest";
import { assemble } from "../../src/testing/encode/assembler.js";
import { Packets } from "../../src/testing/encode/packets.js";
import { flow } from "../support/flow-notation.js";
import { eventsOf } from "../support/itrace.js";
import { recordFlow } from "../support/record-flow.js";

describe("lost data", () => {
  const code = "main: call f; back: jz done; nop; done: syscall   f: jz out; nop; out: ret";

  flow("tnt | tnt psb: bits after the gap are not applied to the place before it", {
    code,
    cpus: 1,
    records: (file, { packets }) => {
      file.trace(packets().psb("main", { tsc: 100 }).tnt("T").bytes, { time: 200, truncated: true });
      file.trace(packets().tnt("TT").psb("done", { tsc: 300 }).pgd().bytes, { time: 400 });
    },
    expected: "call main→f, jcc f→out, lost@0, end syscall done→0",
  });

  flow("half a tip | psb: the cut packet does not eat the PSB", {
    isPadded: false,
    code,
    cpus: 1,
    records: (file, { packets }) => {
      file.trace(packets().psb("main", { tsc: 100 }).tnt("T").align(8).pad(7).u8(0xcd).bytes, {
        time: 200,
        truncated: true,
      });
      file.trace(packets().psb("done", { tsc: 300 }).pgd().bytes, { time: 400 });
    },
    expected: "call main→f, jcc f→out, lost@0, end syscall done→0",
  });

  flow("tnt | pge tnt: calls before the gap are forgotten", {
    code,
    cpus: 1,
    records: (file, { packets }) => {
      file.trace(packets().psb("main", { tsc: 100 }).tnt("T").bytes, { time: 200, truncated: true });
      file.trace(packets().tsc(300).pge("out", "full").tnt("T").bytes, { time: 400 });
    },
    expected: "call main→f, jcc f→out, lost@0, begin 0→out, mismatch@out",
  });

  flow("tip | tip psb: a short address after the gap is not completed from one before it", {
    code: "main: jmp *   a: jmp *   b: syscall   c: syscall",
    cpus: 1,
    records: (file, { packets }) => {
      file.trace(packets().psb("main", { tsc: 100 }).tip("a").bytes, { time: 200, truncated: true });
      // In the gap, the code went on to another page of 64 KB.
      const after = packets().tsc(300).u8(0x2d).u16(0x1004);
      file.trace(after.psb("c", { tsc: 310 }).pgd().bytes, { time: 400 });
    },
    expected: "jmp main→a, lost@0, end syscall c→0",
  });

  flow("a packet in two buffers is whole", {
    code,
    records: (file, { packets }) => {
      const { bytes } = packets().psb("main").tnt("T").tip("back", "full").tnt("T").pgd();
      for (let at = 0; at < bytes.length; at += 3) file.trace(bytes.subarray(at, at + 3));
    },
    expected: "call main→f, jcc f→out, return out→back, jcc back→done, end syscall done→0",
  });
});

describe.each([{ timed: true }, { timed: false }])("snapshots, timed: $timed", ({ timed }) => {
  /** Six stretches of one length, each a PSB and a jump to the next. */
  const code = assemble([0, 1, 2, 3, 4, 5, 6].map((n) => `s${n}: jmp *`).join("; "));
  const trace = new Packets(code);
  for (let n = 0; n < 6; n++) trace.psb(`s${n}`, timed ? { tsc: 100 + 100 * n } : {}).tip(`s${n + 1}`);
  const stretch = trace.length / 6;

  async function decode(parts: number[][]) {
    const recording = recordFlow({
      code,
      timed,
      snapshot: true,
      records: (file) => {
        for (const [from, to] of parts) {
          const offset = Math.round(from * stretch);
          file.auxtrace(trace.bytes.subarray(offset, Math.round(to * stretch)), {
            offset,
            time: 100 + 100 * Math.ceil(to),
          });
        }
      },
    });
    const events = await eventsOf(recording, { itrace: "be" });
    return events.map(({ ip, error }) => error?.message ?? recording.name(ip)).join(" ");
  }

  test.each([
    [
      "that overlap",
      [
        [0, 3],
        [1.5, 6],
      ],
      "s0 s1 s2 s3 s4 s5",
    ],
    [
      "of which the first ends inside a packet",
      [
        [0, 2.97],
        [0.5, 5],
      ],
      "s0 s1 s2 s3 s4",
    ],
    [
      "of which the first ends inside a PSB+",
      [
        [0, 2.7],
        [0.5, 5],
      ],
      "s0 s1 s2 s3 s4",
    ],
    [
      "that are the same",
      [
        [0, 3],
        [0, 3],
      ],
      "s0 s1 s2",
    ],
    [
      "that each overlap both others",
      [
        [0, 3],
        [0.5, 4],
        [1.5, 6],
      ],
      "s0 s1 s2 s3 s4 s5",
    ],
    [
      "with trace missing between them",
      [
        [0.5, 2],
        [3.5, 6],
      ],
      "s1 s4 s5",
    ],
    [
      "that adjoin, as those of a ring that has not wrapped do",
      [
        [0, 1.97],
        [1.97, 2.5],
        [2.5, 6],
      ],
      "s0 s1 s2 s3 s4 s5",
    ],
    [
      "of which the last overlaps two that adjoin",
      [
        [0, 2.5],
        [2.5, 3],
        [1.5, 6],
      ],
      "s0 s1 s2 s3 s4 s5",
    ],
  ])("%s give each branch once", async (_, parts, expected) => {
    expect(await decode(parts)).toBe(expected);
  });
});

test("trace past 4 GB in the file is found, and a CPU that is not asked for is not read", async () => {
  const recording = recordFlow({
    code: "main: syscall",
    cpus: 2,
    records: (file, { packets }) =>
      file.padding(5 * 2 ** 30, 1).trace(packets().psb("main", { tsc: 100 }).pgd().bytes, { time: 200 }),
  });
  const totals: number[] = [];
  const events = await eventsOf(recording, { cpus: [0], onProgress: ({ totalBytes }) => totals.push(totalBytes) });
  expect(events.map(({ ip }) => recording.name(ip))).toEqual(["main"]);
  expect(totals.at(-1)).toBeLessThan(10_000);
});
