// Where the fast path's state lies in its memory. Its compiler reads this file too, so it holds nothing but enums.

/** 32-bit words. An address is an offset in the memory. */
export const enum Word {
  /** The addresses of the next packet, and of the first that must be left alone. */
  At,
  End,
  BlocksAddress,
  StridesAddress,
  CacheAddress,
  FoundInAddress,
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
  IpLow,
  IpHigh,
  /** Instructions since the call. No block is run that would take them to `Stop`. */
  Executed,
  Stop,
  /** `Executed` at the last timing packet, or -1. */
  ExecutedAtClock,
  LastMtc,
  MtcMask,
  /** A `Mode`. */
  Mode,
  /** A `Seen`. */
  Previous,
  /** How many bits of the last TNT packet are still to be followed. */
  BitsLeft,
  /** How many bits of the long TNT packet at hand are not yet in a token. */
  LongBits,
  Count,
}

/** Doubles, which come first. */
export const enum Real {
  /** The time of the last branch that used up a packet. `Now` follows it, so that a 0 or 1 selects between the two. */
  Decided,
  Now,
  /** No row is earlier. */
  Floor,
  /** No timing packet is taken that would reach this time. */
  TimeLimit,
  /** The time at which an instruction is sampled, or infinity. */
  SampleTime,
  InstructionsBefore,
  MtcOrigin,
  MtcPeriods,
  MtcNumerator,
  MtcDenominator,
  CycleOrigin,
  Cycles,
  TicksPerCycle,
  /** The bits of which `Word.BitsLeft` are left. */
  Bits,
  Count,
}

/** The last packet besides padding. */
export const enum Seen {
  /** There has been none in this run, and the one before was no CYC. */
  Nothing,
  Tnt,
  Cyc,
  Other,
}

export const enum Mode {
  Following,
  /** Only timing packets are expected. */
  Disabled,
  /** TNT packets are skipped too. */
  Lost,
}

export const enum Limit {
  /** For one run, so that the count fits a word. */
  Instructions = 0x40000000,
}

/** What a packet has yet to say. A token above `Tip` is a 1, followed by up to six TNT bits. */
export const enum Token {
  Spent,
  Tip,
  Width = 7,
}

/** The offsets in an entry of the cache of strides. All but the first three are about the stride's last block. */
export const enum Stride {
  /** The site and the token that it starts with, or 0. */
  Key = 0,
  /** In instructions. */
  Length = 4,
  /** 1 if it uses up some of the token, and so has the packet's time. */
  UsesPacket = 8,
  /** 1 if it goes to a TIP's target or to the top of the return stack, and not to `Next`. */
  IsIndirect = 9,
  /** 1 for a push of `Link`, and -1 for a pop. */
  DepthChange = 10,
  /** What is left of the token. */
  Rest = 11,
  Next = 12,
  Link = 16,
  /** The source and the flags of its row, if `Rows` is 1. */
  Last = 20,
  Flags = 24,
  Rows = 26,
  Bytes = 32,
  IndexBits = 15,
  Multiplier = 0x61c88647,
}
