// Where the fast path's state lies in its memory. Its compiler reads this file too, so it holds nothing but enums.

/** 32-bit words. An address is an offset in the memory. */
export const enum Word {
  /** The addresses of the next packet, and of the first that must be left alone. */
  At,
  End,
  BlocksAddress,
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
  /** The `Mark` at hand, and what is left of its token. */
  Mark,
  Token,
  /** Where the search for the next `Tip` starts. */
  Tip,
  /** Where the next `Note` goes. No stride is taken once that is `NoteLimit`. */
  Note,
  NoteLimit,
  /** The address of the time of the last stride that used up a packet. */
  DecidedAddress,
  /** The cache of strides has this many entries, plus 1. It doubles when it has had too many `Misses`. */
  StrideMask,
  Misses,
  Count,
}

/** Doubles, which come first. */
export const enum Real {
  /** The time of the last branch that used up a packet. */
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
  /** A site shares a word with a token. This leaves room for those that a run adds. */
  Sites = 0x400000,
  /** The bytes that are scanned ahead. A run starts with few, as it may soon stop. */
  FirstScan = 32,
  Scan = 512,
  Notes = 256,
}

/** What a packet has yet to say. A token above `Tip` is a 1, followed by up to six TNT bits. */
export const enum Token {
  None,
  Tip,
  MaxBits = 6,
  Width = 8,
  Mask = 0xff,
}

/** The offsets in the record of a packet that has been scanned. A long TNT packet has several, and timing packets have none. */
export const enum Mark {
  /** Its token, and above that a TIP's target. It is 0 if the packet needs more than strides. */
  Aim = 0,
  At = 4,
  /** The `Reading` that holds for it. */
  Reading = 8,
  /** `Word.Executed` after its latest stride. */
  Executed = 12,
  Bytes = 16,
}

/** The offsets in the record of a timing packet, with the clock's state after it. The first record has no packet. */
export const enum Reading {
  Now = 0,
  MtcPeriods = 8,
  Cycles = 16,
  LastMtc = 24,
  MtcMask = 28,
  At = 32,
  /** The mark that follows it. */
  Mark = 36,
  Bytes = 40,
}

/** The offsets in the record of a TIP that has been scanned. */
export const enum Tip {
  Mark = 0,
  /** The last IP before it. The record after the last TIP has these too. */
  IpLow = 4,
  IpHigh = 8,
  Bytes = 12,
}

/** Tables of what the first byte of a packet tells. */
export const enum Trait {
  /** 0 for a packet that is unusual. */
  Size = 0x200,
  Token = 0x300,
  /** How far the records of each kind move on. */
  MarkBytes = 0x400,
  TipBytes = 0x500,
  ReadingBytes = 0x600,
}

/** The offsets in an entry of the cache of strides. */
export const enum Stride {
  /** The site and the token that it starts with, or 0. */
  Key = 0,
  /** What it stores in the return stack. */
  Link = 4,
  /** A byte that is `Note.Bytes` if it gets a row, and above that the site of its last block. */
  Row = 8,
  /** In instructions. */
  Length = 12,
  /** A `StackMove`. */
  Move = 14,
  /** 1 if it uses up some of the token, and so has the packet's time. */
  UsesPacket = 15,
  Bytes = 16,
  MaxLength = 0xffff,
}

export const enum StrideHash {
  /** A small cache is quick, but only a large one holds a large program. `Area` has room for the largest. */
  FirstBits = 13,
  MaxBits = 19,
  Multiplier = 0x61c88647,
}

/** How far above the top of the return stack a stride stores its link. Between two entries lies a slot that is not read. */
export const enum StackMove {
  Pop,
  Stay,
  Push,
}

/** The offsets in the record of a row that is yet to be written. */
export const enum Note {
  Row = 0,
  To = 4,
  Executed = 8,
  TimeAddress = 12,
  Bytes = 16,
}

/** The addresses of the tables, after the registers and traits. They are fixed, since the loops have no processor register to spare. */
export const enum Area {
  Marks = 0x700,
  Tips = 0x2800,
  Notes = 0x3200,
  Readings = 0x4300,
  /** For each stride, the key that it leads to. Its site is 0 if that is a TIP's target or the top of the return stack. */
  Successors = 0xa000,
  Strides = Successors + (4 << 19),
  End = Strides + (16 << 19),
}
