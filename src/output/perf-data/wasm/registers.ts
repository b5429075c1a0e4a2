// Where the arguments of branch-records.as.ts lie. Its compiler reads this file too, so it holds nothing but enums.

/** 32-bit words. */
export const enum RecordI32 {
  Batch,
  /** Tables: an id for each event, or 0 unless it has plain branches; see `Thread`. */
  Ids,
  Threads,
  /** The time of the origin. */
  OriginLow,
  OriginHigh,
  HasTime,
  HasCpu,
  /** Where the next record goes. */
  To,
  Count,
}

/** What the table has for each context. */
export const enum Thread {
  Pid,
  Tid,
  Cpu,
  Words,
}

export const enum Header {
  Sample = 9,
  Kernel = 1,
  User = 2,
}
