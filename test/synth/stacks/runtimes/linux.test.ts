import { describe, expect, test } from "vitest";
import { CallEvent, CallFlag } from "../../../../synth/calls/call-event-kinds.js";
import { eventsOf } from "../../../support/itrace.js";
import { recordFlow } from "../../../support/record-flow.js";
import { callEventsOf, spell } from "../call-events.js";
import { stack, through } from "../scenario.js";

const code = "main: syscall; syscall";

for (const trap of ["int3", "bytes f3 90; bytes 0f ae e8; bytes eb f9"]) {
  stack(`calls over \`${trap}\` fill the return stack, and make no frames`, {
    code,
    kernelCode: `entry: call fill; sysret   fill: call .one; ${trap}; .one: call .two; ${trap}; .two: ret`,
    packets: through("main entry entry+5 main+2"),
    expected: "main( entry( fill( ) )",
  });
}

stack("a fault's fixup stands in for the code that faulted", {
  code,
  kernelCode: "entry: call copy; sysret   copy: nop; .load: nop; ret   fault: iret; hlt   fixup: ret",
  packets: (p) => p.psb("main").tip("entry").fup(".load").tip("fault").tip("fixup").tip("entry+5").tip("main+2").pgd(),
  expected: "main( entry( copy( fault( ) tail) fixup( ) )",
});

stack("a task's own trace stops and starts under the scheduler", {
  code,
  kernelCode:
    "entry: call __schedule; sysret   __schedule: call out; call in; .back: ret   out: nop   in: call add; ret   add: ret",
  packets: (p) =>
    p.psb("main").tip("entry").fup("out").pgd().pge("add").tip("in+5").tip(".back").tip("entry+5").tip("main+2").pgd(),
  expected: "main( entry( __schedule( out( gap) ~add( ) ~in?( ?) ) )",
});

stack("an exit from a guest goes on in the frame that entered it", {
  code,
  kernelCode: "entry: call run; sysret   run: bytes 0f 01 c3; hlt   vmx_vmexit: ret",
  packets: (p) => p.psb("main").tip("entry").pgd().pge("vmx_vmexit").tip("entry+5").tip("main+2").pgd(),
  expected: "main( entry( run( ) )",
});

describe("uprobes", () => {
  const PAGE = 0x7fff_ffff_e000n;
  const probed = (packets) => ({
    code: "main: call f; call f; syscall   f: nop 4; .next: ret",
    records: (file, context) =>
      file.mmap2({ path: "[uprobes]", start: PAGE, size: 4096 }).trace(packets(context.packets()).bytes, { time: 1 }),
  });

  stack("a step out of line is no signal and no gap", {
    ...probed((p) =>
      p
        .psb("main")
        .fup("f")
        .pgd()
        .pge(PAGE + 0x80n)
        .fup(PAGE + 0x84n)
        .pgd()
        .pge(".next")
        .tip("main+5")
        .tip("main+10")
        .pgd(),
    ),
    expected: "main( f( ) f( )",
  });

  stack("a return that the kernel catches is a return", {
    ...probed((p) => p.psb("main").tip(PAGE).pgd().pge("main+5").tip("main+10").pgd()),
    expected: "main( f( ) f( )",
  });
});

describe("the life of a task", () => {
  const [PARENT, CHILD] = [1000, 2000];
  const kernelCode = `entry: call *; sysret   do_exit: jz .on; .on: call do_task_dead   do_task_dead: call __schedule
    clone: jz .copied; .copied: call __schedule; ret   __schedule: call __switch_to_asm; ret
    __switch_to_asm: jmp __switch_to   __switch_to: jz .loaded; .loaded: ret   ret_from_fork: sysret`;

  /** The parent makes a system call, in which `record` is written, and then the processor goes to the child. */
  async function tasks(call: string, record, rest) {
    const recording = recordFlow({
      code: "main: call f; syscall   f: syscall; ret",
      kernelCode,
      cpus: 1,
      tids: [-1],
      packets: (p) => rest(p.psb("main", { tsc: 10 }).tip("entry").tip(call).tsc(200).tnt("N").tsc(400).tnt("N")),
      records(file) {
        record(file);
        file
          .switch("out", { pid: PARENT, time: 150 }, { pid: CHILD })
          .switch("in", { pid: CHILD, time: 450 }, { pid: PARENT });
      },
    });
    const callEvents = await callEventsOf(recording);
    return [PARENT, CHILD].map((tid) => callEvents.filter((event) => event.tid === tid));
  }

  test("it lasts past its EXIT record, until its last switch", async () => {
    const [parent] = await tasks(
      "do_exit",
      (file) => file.exit({ pid: PARENT, time: 100 }),
      (p) => p.fup(".loaded").pgd(),
    );
    expect(spell(parent)).toBe(
      "main( f( entry( do_exit( do_task_dead( __schedule( __switch_to_asm( tail) __switch_to(",
    );
    expect(parent.findIndex(({ kind }) => kind === CallEvent.End)).toBe(parent.length - 1);
  });

  test("one that was switched out with tracing on may come back where tracing starts", async () => {
    const recording = recordFlow({
      code,
      kernelCode: `entry: call __schedule   __schedule: call __switch_to_asm   __switch_to_asm: jmp __switch_to
                   __switch_to: jz .loaded; .loaded: nop; hlt   add: nop; .added: hlt`,
      cpus: 1,
      packets(p) {
        p.psb("main", { tsc: 10 }).tip("entry").tsc(200).tnt("N").tsc(400).fup(".loaded+1").pgd();
        return p.tsc(800).pge("add").fup(".added").pgd();
      },
      records(file) {
        file
          .switch("out", { pid: PARENT, time: 150 }, { pid: CHILD })
          .switch("in", { pid: CHILD, time: 300 }, { pid: PARENT });
        file
          .switch("out", { pid: CHILD, time: 500 }, { pid: PARENT })
          .switch("in", { pid: PARENT, time: 700 }, { pid: CHILD });
      },
    });
    const { callchain } = (await eventsOf(recording, { itrace: "i1ig" })).at(-1);
    expect(callchain.map(recording.name)).toEqual(["add", "__schedule", "main+2"]);
  });

  test("a child starts with its parent's user frames alone, which are no further calls", async () => {
    const toUser = (p) => p.tip("ret_from_fork").tip("f+2").tip("main+5").pgd();
    const [, child] = await tasks("clone", (file) => file.fork({ pid: CHILD, time: 100 }), toUser);
    expect(spell(child)).toBe("~main( ~f( ~__switch_to( ) ret_from_fork( ) )");
    const flagged = (flag) =>
      child.filter(({ kind, detail }) => kind === CallEvent.Enter && detail & flag).map(({ name }) => name);
    expect(flagged(CallFlag.Continued)).toEqual(["main", "f"]);
    expect(flagged(CallFlag.SystemCall)).toEqual(["__switch_to", "ret_from_fork"]);
  });
});
