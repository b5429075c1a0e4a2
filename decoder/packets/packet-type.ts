// The WebAssembly compiler reads this file too, so it holds nothing but enums.

/** The packets of the Intel SDM, volume 3, "Intel Processor Trace". */
export const enum PacketType {
  /** Not a packet. */
  Invalid,
  /** The start of a packet whose rest lies beyond the available bytes. */
  Incomplete,
  Pad,
  Tnt,
  Tip,
  TipEnable,
  TipDisable,
  Fup,
  ModeExec,
  ModeTsx,
  Tsc,
  Tma,
  Mtc,
  Cyc,
  Cbr,
  Psb,
  PsbEnd,
  Overflow,
  Pip,
  Vmcs,
  Maintenance,
  TraceStop,
  Ptwrite,
  ExecutionStop,
  Mwait,
  PowerEntry,
  PowerExit,
  BlockBegin,
  BlockItem,
  BlockEnd,
  ControlFlowEvent,
  EventData,
}
