import { describe, expect, test } from "vitest";
import { decodeFlow, flow } from "../../support/flow-notation.js";
import { eventsOf, input, itrace } from "../../support/itrace.js";
import { recordFlow } from "../../support/record-flow.js";

const host = {
  code: "main: ret",
  kernelCode: "run: call enter; back: jz run   enter: bytes 0f01c3   exited: ret   other: jz other; ret",
};
const GUEST = { nonRoot: true };
/** The guest's kernel has the host's addresses. */
const enter = (p) => p.pip(0x2000n, GUEST).tip("other").tnt("TTN").tip("run");
const exit = (p) => p.fup("run").pip(0x1000n).tip("exited");
const guestPsb = (p, tsc?) =>
  (tsc ? p.psbStart().tsc(tsc).tma(0) : p.psbStart()).pip(0x2000n, GUEST).fup("other").psbEnd();
const ENTRY = "call run→enter, end vmentry enter→0";
const EXIT = "begin 0→exited, return exited→back";

flow("pip tip … fup pip tip: a guest is untraced code, and the host's return stack outlasts it", {
  ...host,
  packets: (p) => exit(enter(p.psb("run"))).tnt("T"),
  expected: `${ENTRY}, ${EXIT}`,
});

test("a PSB inside a guest starts no walk, even at the start of a window", async () => {
  const packets = (p) => exit(guestPsb(enter(p.psb("run"))).tnt("TT")).tip("back");
  for (const windowBytes of [undefined, 1])
    expect(await decodeFlow({ ...host, packets }, { windowBytes })).toBe(`${ENTRY}, ${EXIT}`);
});

test("pgd psb pge: a guest that is traced in part stays a guest across a PSB without a PIP", async () => {
  const packets = (p) => {
    enter(p.psb("run", { tsc: 10, vmcs: 0x9000n })).pgd();
    for (const tsc of [5e9, 5.1e9, 5.2e9]) p.psb(undefined, { tsc }).pge("other").tnt("TT").pgd();
    return exit(p.pge("other")).tip("back").tnt("T").psb("run", { tsc: 20_000 });
  };
  for (const mode of [{}, { cpus: 1 }]) {
    for (const windowBytes of [undefined, 1])
      expect(await decodeFlow({ ...host, ...mode, packets }, { windowBytes })).toBe(`${ENTRY}, ${EXIT}, jcc back→run`);
  }
});

flow("ovf fup: where a guest has run, the FUP may be the guest's", {
  ...host,
  packets: (p) =>
    exit(
      exit(enter(p.psb("run")))
        .tnt("T")
        .ovf()
        .fup("other")
        .tnt("TT"),
    ).tip("back"),
  expected: `${ENTRY}, ${EXIT}, overflow@back, ${EXIT}`,
});

flow("pip without a VM entry: an error marks what is skipped", {
  ...host,
  packets: (p) => p.psb("other").pip(0x2000n, GUEST).tnt("TT"),
  expected: "mismatch@other",
});

test("a notice says that a guest ran, though no record does", () => {
  const stderrOf = (packets) => itrace([...input(recordFlow({ ...host, packets })), "--itrace=b"]).stderr;
  expect(stderrOf((p) => exit(enter(p.psb("run"))))).toContain("covers a virtual machine");
  expect(stderrOf((p) => p.psb("other").pip(0x1000n).tnt("T"))).toBe("");
});

test("the quick decoder samples no address of a guest", async () => {
  const packets = (p) => exit(enter(p.psb("run"))).tip("back");
  expect(await decodeFlow({ ...host, packets }, { itrace: "qi1i" })).toBe("run, exited, back");
});

describe.each([
  ["behind", 5n],
  ["ahead of", 10n ** 13n],
])("a guest's TSC, %s the host's,", (_, guestTsc) => {
  const times = Array.from({ length: 8 }, (_, round) => 10_000_000 * (round + 1));
  const round = (p, tsc) => {
    enter(p.psb("run", { tsc, tma: [0, 0], pip: 0x1000n }));
    for (const step of [0n, 1000n, 2000n]) guestPsb(p, guestTsc + step).tsc(guestTsc + step + 1n);
    return exit(p.mtc(1)).tip("back").tnt("T");
  };
  const recording = recordFlow({ ...host, cpus: 1, packets: (p) => times.reduce(round, p) });
  const returnTimes = async (options) =>
    (await eventsOf(recording, { itrace: "be", ...options }))
      .filter(({ ip, error }) => error || ip === recording.address("exited"))
      .map(({ time }) => Number(time));
  // One MTC period has passed in each round.
  const expected = times.map((time) => time + 320);

  test("steers neither the clock nor the windows", async () => {
    expect(await returnTimes({})).toEqual(expected);
    expect(await returnTimes({ windowBytes: 1 })).toEqual(expected);
    expect(await returnTimes({ time: "0.025,0.055" })).toEqual(expected.slice(2, 5));
  });

  test("does not hide the host's code before the first PSB of the host", async () => {
    const packets = (p) => round(exit(guestPsb(p, guestTsc)).tip("back").tnt("T"), times[0]);
    expect(await decodeFlow({ ...host, cpus: 1, packets })).toBe(
      `${EXIT}, jcc back→run, ${ENTRY}, ${EXIT}, jcc back→run`,
    );
  });
});
