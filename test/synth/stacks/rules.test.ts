// One short scenario for each of the general rules.

import { describe, expect, test } from "vitest";
import { eventsOf } from "../../support/itrace.js";
import { recordFlow } from "../../support/record-flow.js";
import { recordScenario } from "../../support/scenarios.js";
import { callEventsOf, spell } from "./call-events.js";
import { LOAD_STACK, SAVE_STACK, stack, through } from "./scenario.js";

const thrice = (text: string) => Array(3).fill(text).join(" ");

describe("calls and jumps", () => {
  stack("a tail call ends its caller", {
    code: "main: call f; syscall   f: jmp g   g: jmp *   h: ret",
    packets: through("main h main+5"),
    expected: "main( f( tail) g( tail) h( )",
  });

  stack("a conditional jump can be a tail call", {
    code: "main: call f; syscall   f: jz g; ret   g: ret",
    packets: (p) => p.psb("main").tnt("TT").pgd(),
    expected: "main( f( tail) g( )",
  });

  stack("a cold part is its function", {
    code: "main: call f; syscall   f: jmp f.cold; .back: ret   g: ret   f.cold: call g; jmp .back",
    packets: through("main f.cold+5 main+5"),
    expected: "main( f( g( ) )",
  });

  stack("a zero-length call is none", {
    code: "main: call f; syscall   f: call .next; .next: pop; ret",
    packets: through("main main+5"),
    expected: "main( f( )",
  });

  stack("a call that never returns can have its callee right behind it", {
    code: "main: call exit   exit: syscall",
    packets: through("main"),
    expected: "main( exit(",
  });

  stack("get_pc_thunk has no frame", {
    bits: 32,
    code: "main: call pc; call f; int 0x80   pc: bytes 8b 1c 24; ret   f: ret",
    packets: (p) => p.psb("main", { bits: 32 }).tnt("TT").pgd(),
    expected: "main( f( )",
  });

  const retpoline = "call .set; bytes f3 90; .set: bytes 48 89 04 24; ret";
  stack("a retpoline calls or jumps to its target", {
    code: `main: call __x86_indirect_thunk_rax; syscall   f: jmp __x86_indirect_thunk_rax   g: ret
           __x86_indirect_thunk_rax: ${retpoline}`,
    packets: through("main f g main+5"),
    expected: "main( f( tail) g( )",
  });

  stack("an inline retpoline has no frame either", {
    code: `main: call .thunk; syscall; .thunk: ${retpoline}   f: ret`,
    packets: through("main f main+5"),
    expected: "main( f( )",
  });

  stack("a return thunk is a return", {
    code: "main: call f; syscall   f: jmp __x86_return_thunk   __x86_return_thunk: call .drop; int3; .drop: bytes 48 8d 64 24 08; ret",
    packets: through("main main+5"),
    expected: "main( f( )",
  });

  stack("callers from before the trace are inferred from returns", {
    code: "main: call f; syscall   f: call g; ret   g: nop; ret",
    packets: through("g+1 f+5 main+5"),
    expected: "~g( ) ~f( ) ~main(",
  });

  stack("returns to an address that no call pushed make no staircase", {
    code: "main: call f   f: ret   g: nop; call f",
    packets: (p) => p.psb("main").tip("g+1").tip("g+1").tip("g+1").fup("f").pgd(),
    expected: "main( f( ) ~g?( f( ) f( ) f(",
  });
});

describe("longjmp", () => {
  const runtime = "setjmp: ret   longjmp: jmp *";

  stack("setjmp, two calls and longjmp come back to the same depth each time", {
    code: `main: call setjmp; jz .done; call a; .done: syscall   a: call b   b: call longjmp   ${runtime}`,
    packets: (p) => p.psb("main").tnt("TN").tip("main+5").tnt("N").tip("main+5").tnt("N").tip("main+5").tnt("T").pgd(),
    expected: `main( setjmp( ) ${thrice("a( b( longjmp( unwound) unwound) unwound)")}`,
  });

  for (const [name, body] of [
    ["setjmp", "ret"],
    ["unnamed", "bytes 48 89 1f; bytes 48 8b 04 24; ret"],
  ]) {
    stack(`in a recursion it reaches the frame that called ${name}`, {
      code: `main: call f; syscall   f: jz .deeper; call ${name}; jz .out; .deeper: jz .jump; call f; .out: ret; .jump: call longjmp
             ${name}: ${body}   longjmp: jmp *`,
      packets: (p) => p.psb("main").tnt("NTNNTT").tip("f+11").tnt("T").tip("main+5").pgd(),
      expected: `main( f( ${name}( ) f( longjmp( unwound) unwound) )`,
    });
  }

  stack("musl's siglongjmp passes through sigsetjmp", {
    code: `main: call f; syscall   f: call sigsetjmp; .back: jz .out; call longjmp; .out: ret
           sigsetjmp: call setjmp; jmp mask   mask: ret   setjmp: ret   longjmp: ${LOAD_STACK}; jmp *`,
    packets: (p) => p.psb("main").tnt("TTN").tip("sigsetjmp+5").tip(".back").tnt("T").tip("main+5").pgd(),
    expected: "main( f( sigsetjmp( setjmp( ) tail) mask( ) longjmp( tail) sigsetjmp( tail) mask( unwound) )",
  });

  stack("with only the function to go by, a frame of a recursion is a guess", {
    code: "main: call f   f: jz .jump; call f; nop; .land: jmp done; .jump: call longjmp   longjmp: jmp *   done: syscall",
    packets: (p) => p.psb("main").tnt("NT").tip(".land").pgd(),
    expected: "main( f( f( longjmp( unwound) tail?) done(",
  });
});

describe("switched stacks", () => {
  const SWITCH = `${SAVE_STACK}; ${LOAD_STACK}`;
  const turns = "main: call swap; call swap; syscall   fiber: call a; hlt   a: call swap; call swap";

  for (const exit of ["ret", "jmp *"]) {
    stack(`two stacks that take turns by ${exit} keep their own frames`, {
      code: `${turns}   swap: ${SWITCH}; ${exit}`,
      packets: through("main fiber main+5 a+5 main+10"),
      expected: "main( swap( #1 fiber( a( swap( #0 ) swap( #1 ) swap( #0 )",
    });
  }

  stack("a fiber that began like a tail call is found again", {
    code: `${turns}   swap: jmp *`,
    packets: through("main fiber main+5 a+5 main+10"),
    expected: "main( swap( tail) fiber( a( swap( unwound) unwound) unwound) swap( #1 ~fiber( ~a( ~swap( ) swap( #0 )",
  });

  stack("coroutines made of setjmp and longjmp keep their frames", {
    code: `main: call setjmp; .back: jz .resume; call fiber; .resume: call longjmp
           fiber: call setjmp; .on: jz .done; call longjmp; .done: syscall
           setjmp: ret   longjmp: bytes 48 89 f4; jmp *`,
    packets: (p) => p.psb("main").tnt("TNTN").tip(".back").tnt("T").tip(".on").tnt("T").pgd(),
    expected: "main( setjmp( ) fiber( setjmp( ) longjmp( unwound) unwound) longjmp( #1 ~fiber( ~longjmp( unwound)",
  });

  stack("of stacks that wait at one address the oldest is a guess, which a return corrects", {
    code: `main: call swap; call swap; call swap; hlt   a: call yield; hlt   b: call yield; syscall
           yield: call swap; ret   swap: ${SWITCH}; ret`,
    packets: through("main a main+5 b main+10 yield+5 b+5"),
    expected: "main( swap( #1 a( yield( swap( #0 ) swap( #2 b( yield( swap( #0 ) swap( #1? ) ~swap( #2 ?) )",
  });

  stack("a switch that lands on a store to the top of the stack is no retpoline", {
    code: `main: call swap; bytes 48 89 04 24; syscall   fiber: call swap; hlt   swap: ${SWITCH}; jmp *`,
    packets: through("main fiber main+5"),
    expected: "main( swap( #1 fiber( swap( #0 )",
  });

  stack("a green thread waits where it was parked, and a new one starts at its entry", {
    code: `main: call park; syscall   job: call park; hlt   park: ${SWITCH}; call enter; hlt   enter: ${LOAD_STACK}; jmp *`,
    packets: through("main job main+5"),
    expected: "main( park( enter( unwound) #1 job( park( enter( unwound) #0 )",
  });

  stack("__builtin_longjmp goes between stacks", {
    code: `main: call task; nop; .paused: call leap; nop; .again: syscall
           task: call pause; hlt   pause: call leap; nop; .on: call leap; hlt   leap: ${LOAD_STACK}; jmp *`,
    packets: through("main .paused .on .again"),
    expected: `main( task( pause( leap( unwound) unwound) unwound) leap( #1 ~task( ~pause( ~leap( unwound)
               leap( #0 unwound)`,
  });

  test("an abandoned fiber stops being the guess", async () => {
    const program = `main: nop 1 start=dead; call swap; nop 1 start=live; call swap
                     .again: nop 1 resume=live; call swap; jnz .again times=5; syscall exit
                     dead: call yield; hlt   live: call yield; jmp live
                     yield: nop 1 yield=; call swap; ret   swap: ${SWITCH}; ret swap=`;
    const steps = await callEventsOf(recordScenario({ processes: [{ program }] }));
    expect(spell(steps).match(/#\d\?/g).join(" ")).toBe("#1? #1? #2? #2? #2? #2?");
  });

  test("fibers that never finish are given up, oldest first", async () => {
    const fibers = Array.from({ length: 4100 }, (_, index) => `fiber${index}`);
    const program = `main: ${fibers.map((name) => `nop 1 start=${name}; call swap;`).join(" ")} syscall exit
                     ${fibers.map((name) => `${name}: nop 1 yield=; call swap; hlt`).join(" ")}
                     swap: ${SWITCH}; ret swap=`;
    const steps = await callEventsOf(recordScenario({ processes: [{ program, threads: [{ limit: 60_000 }] }] }));
    expect(spell(steps)).toContain("fiber4096( swap( #0 #1 open) open) #0 ) swap( #4098 fiber4097(");
  });
});

describe("the kernel", () => {
  const signals = "main: call f; syscall   f: syscall; ret   handler: ret   other: ret   restorer: syscall";

  stack("a restarted system call is no signal", {
    code: signals,
    packets: (p) => p.psb("main").pgd().pge("f").pgd().pge("f+2").tnt("T").pgd(),
    expected: "main( f( )",
  });

  stack("a handler runs on top of the interrupted function, and a second can follow at sigreturn", {
    code: signals,
    packets: (p) =>
      p
        .psb("main")
        .pgd()
        .pge("handler")
        .tip("restorer")
        .pgd()
        .pge("other")
        .tip("restorer")
        .pgd()
        .pge("f+2")
        .tip("main+5")
        .pgd(),
    expected: "main( f( handler( ) other( ) )",
  });

  stack("a signal can interrupt the trampoline of another", {
    code: signals,
    packets: (p) =>
      p
        .psb("main")
        .pgd()
        .pge("handler")
        .tip("restorer")
        .fup("restorer")
        .pgd()
        .pge("other")
        .tip("restorer")
        .pgd()
        .pge("restorer")
        .pgd()
        .pge("f+2")
        .tip("main+5")
        .pgd(),
    expected: "main( f( handler( ) other( ) )",
  });

  stack("what only looked like a handler is given up at the next return", {
    code: "main: call f; call g; syscall   f: syscall; ret   g: ret   h: nop; ret",
    packets: (p) => p.psb("main").pgd().pge("g").tip("h+1").tip("main+5").tip("main+10").pgd(),
    expected: "main( f( g( ) unwound) g( )",
  });

  stack("an exec ends all calls", {
    code: "main: call execve   execve: bytes b8 3b 00 00 00; syscall; ret   start: syscall",
    packets: (p) => p.psb("main").pgd().pge("start").pgd(),
    expected: "main( execve( unwound) unwound) start(",
  });

  stack("system calls and interrupts nest where the kernel is traced", {
    code: "main: syscall; nop; syscall",
    kernelCode: "entry: call work; sysret   work: nop; ret   irq: iret",
    packets: (p) => p.psb("main").tip("entry").fup("work+1").tip("irq").tip("work+1").tnt("T").tip("main+2").pgd(),
    expected: "main( entry( work( irq( ) ) )",
  });

  stack("a traced kernel can return to a signal handler, and leave calls open when it does", {
    code: signals,
    kernelCode: "entry: call leave   leave: sysret",
    packets: through("main entry handler restorer entry f+2 main+5"),
    expected: "main( f( entry( leave( unwound) ) handler( ) entry( leave( unwound) ) )",
  });

  test("a thread that moves to another CPU takes its stack along", async () => {
    const program = "main: call f; syscall exit   f: call g; ret   g: syscall; jnz g times=20; ret";
    const steps = await callEventsOf(
      recordScenario({ processes: [{ program }], machine: { cpus: 3, switchChance: 1 } }),
    );
    expect(new Set(steps.map(({ cpu }) => cpu)).size).toBe(3);
    expect(spell(steps)).toBe("main( f( g( ) )");
  });

  test("a forked process inherits the stack", async () => {
    const program = "main: call fork; syscall exit   fork: syscall; ret";
    const recording = recordScenario({ processes: [{ program, forks: true }] });
    const steps = await callEventsOf(recording);
    const spelled = recording.threads.map(({ tid }) => spell(steps.filter((step) => step.tid === tid)));
    expect(spelled).toEqual(["main( fork( )", "~main( ~fork( )"]);
  });
});

describe("transactions", () => {
  stack("an abort takes back calls", {
    code: "main: xbegin .fail; .body: call f; .fail: syscall   f: call g   g: nop; xabort",
    packets: (p) => p.psb("main").tsx("begin").fup(".body").tsx("abort").fup("g+1").tip(".fail").pgd(),
    expected: "main( f( g( unwound) unwound)",
  });

  stack("an abort takes back returns", {
    code: "main: call lock; call f   lock: xbegin .fail; .body: ret; .fail: syscall   f: nop; xabort",
    packets: (p) => p.psb("main").tsx("begin").fup(".body").tnt("T").tsx("abort").fup("f+1").tip(".fail").pgd(),
    expected: "main( lock( ) f( unwound) ~lock(",
  });
});

describe("gaps", () => {
  const code = "main: call f; syscall   f: jz .out; call f; .out: jmp g   g: nop; ret";
  const overflow = { code, packets: (p) => p.psb("main").tnt("NNN").ovf().fup("f+6").tnt("T").tip("main+5").pgd() };

  stack("an overflow in a recursion keeps the frames, as unconfirmed", {
    ...overflow,
    expected: "main( f( f( f( GAP f( tail) g( ) gap?) gap?) gap?)",
  });

  test("a symbol filter does not hide the overflow", async () => {
    const events = await eventsOf(recordFlow(overflow), { itrace: "i1ige", symbols: ["g"] });
    expect(events.map(({ error, callchain }) => error?.code ?? callchain.length)).toEqual([7, 5, 5]);
  });

  stack("a return confirms a kept frame", {
    code: "main: call f; syscall   f: jz f; ret",
    packets: (p) => p.psb("main").tnt("T").ovf().fup("f+6").tip("main+5").pgd(),
    expected: "main( f( GAP )",
  });

  stack("an unknown function after a gap is a guess on top of the kept frames", {
    code: "main: call f; syscall   f: jz f; call g; ret   g: nop; ret",
    packets: (p) => p.psb("main").tnt("T").ovf().fup("g+1").tip("f+11").tip("main+5").pgd(),
    expected: "main( f( GAP ~g?( ?) )",
  });

  stack("a trace that events pause starts afresh each time, and shows no signals", {
    code: "handle: call finish; hlt   finish: nop",
    attrs: [{ name: "mem:finish:x", auxAction: 2 }],
    packets: (p) => p.psb("handle").fup("finish").pgd().pge("handle").fup("finish").pgd(),
    expected: "handle( finish( gap?) gap?) handle( finish(",
  });

  stack("coming back from the kernel somewhere else is a gap", {
    code: "main: call f; nop; syscall   f: syscall; ret",
    packets: (p) => p.psb("main").pgd().pge("main+6").pgd(),
    expected: "main( f( GAP gap?)",
  });
});
