// Where the fast path's state lies in its memory. Its compiler reads this file too, so it holds nothing but enums.

/** 32-bit words. An address is an offset in the memory. */
export const enum DecoderI32 {
  /** The addresses of the next packet, and of the first that must be left alone. */
  At,
  End,
  /** The tables of sites and blocks. They keep these up to date themselves. */
  SiteCount,
  /** How many sites the table of blocks covers. Others may have added more. */
  SiteCapacity,
  LowAddress,
  HighAddress,
  OffsetsAddress,
  OwnersAddress,
  InternedAddress,
  LinksAddress,
  RegionsAddress,
  CacheAddress,
  BlocksAddress,
  SizesAddress,
  /** For building blocks. */
  PagesAddress,
  CodeAddress,
  TablesAddress,
  ReportedFlags,
  /** A `RangeCache` of code in which jumps need no rows, or 0 if the flags alone say which branches do. */
  RowlessRangesAddress,
  /** For one call. */
  ReturnsAddress,
  KindsAddress,
  FlagsAddress,
  FromAddress,
  ToAddress,
  TimesAddress,
  InstructionsAddress,
  Rows,
  RowLimit,
  StateFlags,
  SpaceKey,
  Site,
  ReturnsTop,
  ReturnsDepth,
  /** Instructions since the call. No block is run that would take them to `Stop`. */
  Executed,
  Stop,
  WasPaused,
  LastMtc,
  MtcMask,
  MtcPeriod,
  OriginHigh,
  /** Those of `FlowStateMachine`. */
  State,
  Previous,
  BeforeTips,
  DefersTips,
  /** Whether it may turn tracing off and on. */
  TakesPauses,
  /** A PSB at this address or later must be left alone. */
  PsbLimit,
  /** How many bits of the last TNT packet are still to be followed. */
  BitsLeft,
  Count,
}

/** Doubles, which come first. */
export const enum DecoderF64 {
  /** The clock, and the time that a row gets by it, which never falls. */
  Now,
  RowTime,
  /** The same two, as of the last branch that used up a packet. */
  Decided,
  DecidedRowTime,
  /** Two integers of 64 bits: the last address in a packet, and all the bits of the last TNT packet. */
  Ip,
  AllBits,
  /** No timing packet is taken that would reach this time. */
  TimeLimit,
  /** The same for while tracing is on. */
  Horizon,
  /** The latest time that was estimated for a start of tracing. */
  Estimated,
  /** Those of `InstructionCounter`. */
  InstructionsBefore,
  CountAtClock,
  Due,
  PeriodInstructions,
  PeriodTicks,
  SampledPeriod,
  /** Those of `Clock`. */
  Tsc,
  MaxTscSlip,
  MtcOrigin,
  MtcPeriods,
  MtcNumerator,
  MtcDenominator,
  CycleOrigin,
  Cycles,
  TicksPerCycle,
  Ratio,
  NominalRatio,
  MaxCycleSlowdown,
  /** The bits of which `DecoderI32.BitsLeft` are left. */
  Bits,
  Count,
}

/** Where each starts among the words at `DecoderI32.TablesAddress`. */
export const enum Table {
  /** The opcode maps. */
  Primary = 0,
  Primary64 = 256,
  Secondary = 512,
  /** Those of VEX and EVEX with the numbers 1 to 3. */
  Vector = 768,
  /** The flags and the exit of a block's head, for each `InstructionKind`. */
  Heads = 1536,
}

/** The state of `FlowStateMachine`. The fast path never enters `AwaitingDeferredTip` or `Unsynchronized`. */
export const enum State {
  /** The walker is at a known instruction. */
  Following,
  /** Following, and TNT bits wait for the TIP of an indirect branch among them. */
  AwaitingDeferredTip,
  /** A FUP has given the source of an asynchronous branch, whose target comes next. */
  Interrupted,
  /** Nothing is being traced. */
  Disabled,
  /** Code runs at an unknown address. The next packet with an address ends this. */
  Lost,
  /** Not even the start of the next packet is known. Only a PSB ends this. */
  Unsynchronized,
}

export const enum Limit {
  /** For one call, so that the count fits a word. */
  Instructions = 0x40000000,
  /** Somewhat less than `LOOKAHEAD`, so that a packet that starts within this also ends within that. */
  Lookahead = 2000,
}
