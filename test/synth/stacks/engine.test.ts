// What needs more than the test ELF files hold (landing pads, PLT stubs, unnamed parts), or too many branches for a file.

import fc from "fast-check";
import { expect, test } from "vitest";
import { BlockCache } from "../../../decoder/code/block-cache.js";
import { BranchFlag } from "../../../decoder/code/branch-flags.js";
import { SiteTable } from "../../../decoder/code/sites.js";
import { Arena } from "../../../decoder/memory/arena.js";
import { assemble } from "../../../src/testing/encode/assembler.js";
import { CallEvent } from "../../../synth/calls/call-event-kinds.js";
import { SampleBatch } from "../../../synth/samples/sample-batch.js";
import { CallEventWriter } from "../../../synth/stacks/call-event-writer.js";
import { FunctionTable } from "../../../synth/stacks/function-table.js";
import { ProcessStacks } from "../../../synth/stacks/process-stacks.js";
import { RUNTIMES } from "../../../synth/stacks/runtimes/index.js";
import { MAX_DEPTH } from "../../../synth/stacks/stack.js";
import { StackEngine } from "../../../synth/stacks/stack-engine.js";
import { fuzzRuns } from "../../support/fuzz.js";
import { spell } from "./call-events.js";

const FLAGS = {
  jmp: 0,
  call: BranchFlag.Call,
  return: BranchFlag.Return,
  syscall: BranchFlag.Call | BranchFlag.System,
  sysret: BranchFlag.Return | BranchFlag.System,
  interrupt: BranchFlag.Call | BranchFlag.Async | BranchFlag.Interrupt,
  abort: BranchFlag.Abort,
  begin: BranchFlag.TraceBegin,
  leave: BranchFlag.Call | BranchFlag.System | BranchFlag.TraceEnd,
  stop: BranchFlag.Return | BranchFlag.TraceEnd,
};

/** `pads` has the landing pad for each return address. A name says whether its function is a stub or a part. */
function engineFor(source: string, pads = {}) {
  const code = assemble(source);
  const region = {
    start: code.base,
    size: code.bytes.length,
    read: (into, offset) => code.bytes.copy(into, 0, offset),
  };
  const space = { id: 2, regionAt: (address) => (address >= code.base && address < code.end ? region : undefined) };
  const sites = new SiteTable();
  const functionTable = new FunctionTable(sites, {
    runtimes: RUNTIMES,
    rangeAt(site) {
      const { name, address, size } = code.functions.findLast((it) => it.address <= sites.address(site));
      const start = Number(address - sites.address(site));
      const owner = { name, file: "demo", entry: 0 };
      return { owner, start, end: start + size, isNamed: true, isStub: name.includes("plt"), isPart: name === "part" };
    },
    functionStartingAt: () => expect.unreachable(),
    isProbePage: () => false,
    distanceToLandingPad(site) {
      const pad = pads[code.name(sites.address(site))];
      return pad && Number(code.address(pad) - sites.address(site));
    },
  });
  const writer = new CallEventWriter(undefined, undefined);
  const blocks = new BlockCache(sites, { returnCompression: true, rows: { flags: BranchFlag.Branch } });
  const process = new ProcessStacks(functionTable);
  let stackCount = 0;
  const surroundings = { thread: () => 1, process: () => process, newNumber: () => ++stackCount };
  const engine = new StackEngine({ functionTable, blocks }, surroundings, writer, undefined);
  engine.runIn(space);
  return {
    follow(branches: string, times = 1) {
      for (const [kind, ...places] of branches.split(", ").map((branch) => branch.split(/[ →]/))) {
        const [from, to] = places.map((place) => sites.findAddress(space, code.address(place)));
        for (let left = times; left > 0; left--) engine.followBranch(BranchFlag.Branch | FLAGS[kind], from, to);
      }
    },
    depth: () => engine.save().stacks.current.functions.length,
    namingPlaceOf: (place: string) =>
      code.name(sites.address(functionTable.namingSiteOf(sites.findAddress(space, code.address(place))))),
    callSizes: () => [
      ...writer.log.callSize.subarray(0, writer.log.length).filter((_, at) => writer.log.kind[at] === CallEvent.Enter),
    ],
    callers() {
      const list = new SampleBatch(new Arena()).callchains;
      engine.addCallers(list, space, 16);
      return [...list.words.subarray(0, list.size)].map((site) => code.name(sites.address(site))).join(" ");
    },
    switches: () => [
      ...writer.log.operand.subarray(0, writer.log.length).filter((_, at) => writer.log.kind[at] === CallEvent.Switch),
    ],
    callEvents() {
      const { length, kind, detail, operand } = writer.log;
      const eventAt = (_, i) => ({
        kind: kind[i],
        detail: detail[i],
        operand: operand[i],
        name: functionTable.functions[operand[i]]?.name,
      });
      return spell(Array.from({ length }, eventAt));
    },
  };
}

test("the callee of a PLT stub is the real function, also when it is bound lazily", () => {
  const engine = engineFor(
    "main: call f@plt; call f@plt; hlt   f@plt: jmp *; jmp plt0   plt0: jmp *   resolve: jmp *   f: ret",
  );
  engine.follow(
    "call main→f@plt, jmp f@plt→f@plt+2, jmp f@plt+2→plt0, jmp plt0→resolve, jmp resolve→f, return f→main+5",
  );
  engine.follow("call main+5→f@plt, jmp f@plt→f, return f→main+10");
  expect(engine.callEvents()).toBe("main( resolve( tail) f( ) f( )");
});

test("an entry has the size of its call, also through a stub and a tail call, and an interrupt has none", () => {
  const engine = engineFor(
    "main: call f@plt; hlt   f@plt: jmp *   f: jmp g   g: call *; ret   h: syscall   entry: nop   irq: nop",
  );
  engine.follow("call main→f@plt, jmp f@plt→f, jmp f→g, call g→h, syscall h→entry, interrupt entry→irq");
  expect(engine.callSizes()).toEqual([0, 5, 5, 2, 2, 0]);
});

test("a part without a known parent belongs to the function that jumps to it", () => {
  const engine = engineFor("main: call f; hlt   f: jmp *; ret   part: jmp f+2");
  engine.follow("call main→f, jmp f→part, jmp part→f+2, return f+2→main+5");
  expect(engine.callEvents()).toBe("main( f( )");
});

test("an exception lands in the frame whose call has that pad, past other frames of the function", () => {
  const engine = engineFor("main: call f; hlt   f: call f; call f; call throw; .pad: ret   throw: jmp *", {
    "f+5": ".pad",
  });
  engine.follow("call main→f");
  for (let round = 0; round < 3; round++) {
    engine.follow("call f→f, call f+5→f, call f+10→throw");
    expect(engine.callers()).toBe("f+15 f+10 f+5 main+5");
    engine.follow("jmp throw→.pad");
    expect(engine.callers()).toBe("main+5");
  }
});

test("cleanups run one frame after another, also when the pad follows the call that resumes unwinding", () => {
  const engine = engineFor("main: call f; hlt   f: call f; call resume; .pad: jmp f+5   resume: jmp *", {
    "f+5": ".pad",
  });
  engine.follow("call main→f, call f→f, call f→f, call f+5→resume, jmp resume→.pad");
  expect(engine.callers()).toBe("f+5 main+5");
  engine.follow("call f+5→resume, jmp resume→.pad");
  expect(engine.callers()).toBe("main+5");
});

test("a function that runs on top of a suspended fiber can throw there", () => {
  const source = `main: call swap; call swap; hlt   fiber: call f; .pad: call swap   f: call swap; ret   ontop: call throw
                  throw: jmp *   swap: bytes 48 89 27; bytes 48 89 f4; jmp *`;
  const engine = engineFor(source, { "fiber+5": ".pad" });
  engine.follow("call main→swap, jmp swap+6→fiber, call fiber→f, call f→swap, jmp swap+6→main+5");
  engine.follow("call main+5→swap, jmp swap+6→ontop, call ontop→throw, jmp throw→.pad");
  expect(engine.callEvents()).toContain("#2 ontop( throw( unwound) unwound) #1 unwound) unwound)");
});

test.each([
  ["call stop", "f+4"],
  ["call *", "f+1"],
  ["bytes ff 15 00 00 00 00", "f+5"],
  ["bytes ff 54 24 08", "f+3"],
  ["ret", "next"],
])("a caller after `%s` is named by %s", (last, expected) => {
  expect(engineFor(`stop: nop 9   f: ${last}   next: ret`).namingPlaceOf("next")).toBe(expected);
});

test("a recursion beyond the deepest stack goes on in another, and comes back", () => {
  const engine = engineFor("main: call f; hlt   f: call f; ret");
  engine.follow("call main→f");
  engine.follow("call f→f", MAX_DEPTH + 5);
  engine.follow("return f+5→f+5", MAX_DEPTH + 5);
  expect(engine.callers()).toBe("main+5");
  expect(engine.switches()).toEqual([1, 0]);
});

const routines = (names: string) =>
  names
    .split(" ")
    .map((name) => `${name}: call *; jmp *; ret`)
    .join("\n");

test.each([
  [
    "libc",
    `part: nop; ret   f@plt: jmp *   setjmp: ret   swap: bytes 48 89 27; bytes 48 89 f4; ret   longjmp: bytes 48 89 f4; jmp *
     thunk: call .inside; int3; .inside: bytes 48 89 04 24; ret   execve: bytes b8 3b 00 00 00; syscall`,
  ],
  [
    "Go",
    routines(
      "mstart0 mcall gogo goexit goexit0 morestack newstack gopreempt_m gopanic recovery asyncPreempt".replace(
        /\w+/g,
        "runtime.$&",
      ),
    ),
  ],
  [
    "OCaml",
    `${routines("caml_raise_exn caml_runstack caml_perform caml_reperform caml_resume")}
     M.f_1: bytes 4c 8d 1d 05 00 00 00; call f; bytes 41 5b; bytes 41 ff e3`,
  ],
  ["LuaJIT", routines("_Unwind_RaiseException _Unwind_Find_FDE lj_vm_call lj_vm_unwind_c_eh")],
])("in %s, branches in any order leave stacks that nest", (_, runtime) => {
  const source = `f: call g; call g; jmp *; ret   g: call f; nop; ret   ${runtime}`;
  const places = fc.constantFrom(...assemble(source).instructions.map(({ address }) => `${address}`));
  const kinds = fc.constantFrom("call", "call", "return", "return", "jmp", ...Object.keys(FLAGS));
  const property = fc.property(
    fc.array(fc.tuple(kinds, places, places), { minLength: 200, maxLength: 400 }),
    (branches) => {
      const engine = engineFor(source, { "f+5": "g+5" });
      engine.follow(branches.map(([kind, from, to]) => `${kind} ${from}→${to}`).join(", "));
      expect(engine.callEvents(), "a tail call without a callee").not.toMatch(/tail\??\)(?! \S+\()/);
      const depths = {};
      let stack = 0;
      for (const word of engine.callEvents().split(" ")) {
        if (word.startsWith("#")) stack = Number.parseInt(word.slice(1), 10);
        else if (word !== "GAP") depths[stack] = (depths[stack] ?? 0) + (word.endsWith("(") ? 1 : -1);
        expect(depths[stack] ?? 0).toBeGreaterThanOrEqual(0);
      }
      expect(engine.depth()).toBeGreaterThanOrEqual(depths[stack] ?? 0);
    },
  );
  fc.assert(property, fuzzRuns(40));
});
