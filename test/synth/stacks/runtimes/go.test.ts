import { stack, through } from "../scenario.js";

const runtime = `runtime.mstart0: call runtime.schedule; hlt
  runtime.schedule: call runtime.gogo; hlt
  runtime.gogo: jmp gogo   gogo: jmp *
  runtime.gopark: call runtime.mcall; .woken: ret
  runtime.mcall: call *; hlt
  runtime.park_m: call runtime.schedule; hlt
  runtime.goexit0: call runtime.schedule; hlt
  runtime.goexit: nop; call runtime.mcall; hlt
  runtime.morestack: call runtime.newstack; hlt
  runtime.newstack: call *; hlt
  runtime.gopreempt_m: call runtime.schedule; hlt
  runtime.gopanic: call *; .again: call *; .recovered: call runtime.mcall; hlt
  runtime.recovery: call runtime.gogo; hlt`;

/** `SCHEDULE` stands for the call events of the scheduler, as far as the jump into a goroutine. */
function go(name: string, code: string, places: string, expected: string, packets = through(places)) {
  const spelled = expected.replaceAll("SCHEDULE", "schedule( gogo( unwound) unwound)");
  const named = spelled.replace(
    /\b(mstart0|schedule|go[a-z_0]+|mcall|park_m|morestack|newstack|recovery|asyncPreempt)\b/g,
    "runtime.$1",
  );
  stack(name, { code: `${runtime}\n${code}`, packets, expected: named });
}

go(
  "a new goroutine does not sit on the one that has parked, which keeps its frames",
  "a: call runtime.gopark; syscall   b: call runtime.mcall; hlt",
  "runtime.mstart0 a runtime.park_m b runtime.park_m .woken a+5",
  `mstart0( SCHEDULE #1 a( gopark( mcall( #0 park_m( SCHEDULE unwound) #2 b( mcall( #0 park_m( SCHEDULE unwound) #1 ) )`,
);

go(
  "a goroutine that returns is over",
  "a: ret   b: syscall",
  "runtime.mstart0 a runtime.goexit+1 runtime.goexit0 b",
  "mstart0( SCHEDULE #1 a( ) goexit( mcall( unwound) unwound) #0 goexit0( SCHEDULE unwound) #2 b(",
);

go(
  "a stack grows under the function that needs it",
  "a: call runtime.morestack; call b   b: syscall",
  "runtime.mstart0 a runtime.gogo a+5",
  "mstart0( SCHEDULE #1 a( morestack( newstack( gogo( unwound) unwound) ) b(",
);

go(
  "a goroutine that is asked to yield waits in morestack",
  "a: call runtime.morestack; syscall",
  "runtime.mstart0 a runtime.gopreempt_m a+5",
  "mstart0( SCHEDULE #1 a( morestack( newstack( unwound) #0 gopreempt_m( SCHEDULE unwound) #1 )",
);

go(
  "in a recursion, the frame whose deferred closure ran last recovers",
  "a: call f; syscall   f: call *; .recover: ret   f.func1: ret",
  "runtime.mstart0 a f f runtime.gopanic f.func1 .again f.func1 .recovered runtime.recovery .recover .recover a+5",
  `mstart0( SCHEDULE #1 a( f( f( f( gopanic( f.func1( ) f.func1( ) mcall( recovery( gogo(
   unwound) unwound) unwound) unwound) unwound) ) )`,
);

go(
  "a goroutine that a signal preempts comes back to the interrupted instruction",
  `a: call b; syscall   b: nop; .spin: ret   handler: ret   restorer: syscall; hlt
   runtime.asyncPreempt: call runtime.mcall; .back: ret`,
  "",
  `mstart0( SCHEDULE #1 a( b( handler( ) asyncPreempt( mcall( #0 park_m( SCHEDULE unwound) #1 ) ) )`,
  (p) => {
    p.psb("runtime.mstart0").tip("a").fup(".spin").pgd().pge("handler").tip("restorer").pgd();
    return p.pge("runtime.asyncPreempt").tip("runtime.park_m").tip(".back").tip(".spin").tip("a+5").pgd();
  },
);

go(
  "a trace that starts in a goroutine moves it off the thread's own stack",
  "a: nop; call runtime.gopark; syscall",
  "a+1 runtime.park_m .woken a+6",
  "~a( gopark( mcall( open) open) open) #1 ~a( ~gopark( ~mcall( #0 park_m( SCHEDULE unwound) #1 ) )",
);

go(
  "a goroutine that parked before the trace began does not take the callers of another",
  "a: call runtime.gopark; hlt   old: call runtime.gopark; syscall",
  "runtime.mstart0 a runtime.park_m .woken old+5",
  "mstart0( SCHEDULE #1 a( gopark( mcall( #0 park_m( SCHEDULE unwound) #1 ) ~mcall( #2 ~old(",
);
