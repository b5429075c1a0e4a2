/** What an instruction does to the flow of control, as far as a trace depends on it. */
export const enum InstructionKind {
  /** Everything else, including xbegin and xabort: the trace reports an abort as an event. */
  Plain,
  /** jcc, jcxz, loop, loope and loopne. */
  Conditional,
  Jump,
  Call,
  IndirectJump,
  IndirectCall,
  Return,
  FarJump,
  FarCall,
  FarReturn,
  /** iret, uiret, erets and eretu. */
  InterruptReturn,
  /** int n, int3, int1 and into. */
  Interrupt,
  /** syscall and sysenter. */
  Syscall,
  /** sysret and sysexit. */
  Sysret,
  /** vmlaunch and vmresume. */
  VmEntry,
  /** APX jmpabs, whose last 8 bytes are the target. */
  AbsoluteJump,
  Count,
}
