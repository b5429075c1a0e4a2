// The WebAssembly compiler reads this file too, so it holds nothing but enums.

/** What entering some code does to the stack. */
export const enum Trait {
  /** It only passes control on: a PLT stub, or a thunk. */
  Stub = 1 << 0,
  /** It saves the stack pointer and loads another, like swapcontext. */
  Switches = 1 << 1,
  /** It overwrites its return address, so its `ret` is a jump: the inside of a retpoline. */
  Retpoline = 1 << 2,
  /** Its return address is dropped, so a call of it makes no frame: the inside of a return thunk. */
  DropsReturn = 1 << 3,
  /** It notes where it returns to, for a later jump there, like setjmp. */
  Checkpoints = 1 << 4,
  /** It loads the stack pointer, like longjmp. */
  LoadsStack = 1 << 5,
  Execs = 1 << 6,
  /** Its runtime has a `Rule` for it. */
  Ruled = 1 << 7,
  Bits = 8,
  Mask = (1 << Bits) - 1,
}

/** A frame's flags hold these above the eight `Trait` bits of its function. */
export const enum FrameFlag {
  /** Entered from untraced code, while the frame below was stopped: a signal handler. */
  Signal = 1 << 8,
  Interrupt = Signal << 1,
  SystemCall = Signal << 2,
  /** The frame through which the kernel was entered. */
  Trap = Interrupt | SystemCall,
  /** Found running after a gap, with an unknown number of frames between it and the one below. */
  Bridge = Signal << 3,
  /** The first frame of a stack that a switch started. */
  Fiber = Signal << 4,
  Inferred = Signal << 5,
  Guessed = Signal << 6,
  AcrossGap = Signal << 7,
  /** The handler or the fiber has returned, to the code that ends it. */
  Finished = Signal << 8,
  /** The call has been entered before, on another stack or in the parent process. */
  Continued = Signal << 9,
  /** The size of the call or system call that ends at the return address, or 0 if none was seen. */
  CallSizeShift = 18,
  CallSize = 0xf << CallSizeShift,
  /** The flags that say how a frame began. They outlast a tail call. */
  Origin = Signal | Trap | Bridge | Fiber | CallSize,
  /** From here up, one bit for each hash of the addresses at which the frame has called setjmp. */
  FirstCheckpoint = 1 << 22,
}

export const enum FrameWord {
  ReturnLow,
  ReturnHigh,
  Function,
  Flags,
  Count,
}

/** The words that are kept for each site, side by side so that a branch touches little memory. 0 is "not yet known". */
export const enum Fact {
  Low,
  High,
  Callee,
  /** A `FunctionId` above `Place` bits. */
  Place,
  Count,
}

export const enum Place {
  Known = 1 << 0,
  Entry = 1 << 1,
  Part = 1 << 2,
  /** The site is a jump whose target is in the code. 0 may be "not yet known". */
  DirectJump = 1 << 3,
  /** It is known, and `Recognizer.isLeap` is false of it. */
  Plain = 1 << 4,
  /** The size of the call at the site. It may be there without `Known`. */
  CallSizeShift = 5,
  CallSizeMask = 0xf,
  Bits = 9,
}

/** How far each column lies from the address of a call event log, in bytes for each call event that it has room for. */
export const enum CallEventColumn {
  Time = 0,
  Instructions = 8,
  Operand = 16,
  Entry = 20,
  ReturnLow = 24,
  ReturnHigh = 28,
  Owner = 32,
  Kind = 36,
  Detail = 37,
  CallSize = 38,
  End = 39,
}
