// The kernel. Each task keeps its own stack, so the switch between two is no switch of stacks: the thread changes there.

import type { Site } from "../../../decoder/code/sites.js";
import { Ending } from "../../calls/call-event-kinds.js";
import { FrameFlag, Trait } from "../layout.js";
import { holds, type Routine } from "../routine.js";
import { CALL_SIZE, Opcode } from "../x86.js";
import type { Rule, Runtime, Thread } from "./runtime.js";

/** What keeps the processor from speculating past a call: `int3`, or before Linux 5.19 a loop of `pause; lfence`. */
const BARRIERS = [[Opcode.Breakpoint], [0xf3, 0x90, 0x0f, 0xae, 0xe8, 0xeb, 0xf9]];

export const linux: Runtime = {
  owns: (_, isKernel) => isKernel,
  traitsOf: (routine) => (fillsReturnStack(routine) ? Trait.DropsReturn : 0),
  rules: new Map<string, Rule>([
    ["__switch_to", { onEnter: endDeadTask }],
    ["ret_from_fork", { onLanding: startTask }],
    ["ret_from_fork_asm", { onLanding: startTask }],
  ]),
  onResume: (thread, site) => isExitFromGuest(thread, site) || resumeInScheduler(thread, site),
};

/** A call over a barrier only fills the processor's return stack. Its return address is dropped soon after. */
function fillsReturnStack(routine: Routine): boolean {
  if (routine.isEntry) return false;
  return BARRIERS.some((barrier) => {
    const size = CALL_SIZE + barrier.length;
    return holds(routine.read(-size, size), 0, [Opcode.Call, barrier.length, 0, 0, 0, ...barrier]);
  });
}

/** A task runs on after its EXIT record, and may be preempted. Only this switch is its last. */
function endDeadTask({ stacks, traps }: Thread): void {
  if (stacks.innermost("do_task_dead") >= 0) traps.end();
}

/** The first switch to a task returns to code that the kernel has put on its stack. */
function startTask({ code, stacks }: Thread, to: Site): boolean {
  if (!code.isEntry(to)) return false;
  stacks.replace(Ending.Returned, code.calleeAt(to), 0);
  return true;
}

/** The host goes on in the frame that entered the guest, though at an address with a symbol of its own. */
function isExitFromGuest({ code }: Thread, site: Site): boolean {
  return code.nameAt(site) === "vmx_vmexit";
}

/** The trace of chosen tasks stops under one callee of the scheduler, and starts under another. */
function resumeInScheduler({ code, stacks }: Thread, site: Site): boolean {
  const scheduler = stacks.innermost("__schedule");
  if (scheduler < 0) return false;
  while (stacks.current.top > scheduler) stacks.leave(Ending.Gap);
  if (code.nameAt(site) !== "__schedule")
    stacks.enter(0, 0, code.calleeAt(site), FrameFlag.Inferred | FrameFlag.Bridge);
  return true;
}
