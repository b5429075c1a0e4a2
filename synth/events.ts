import type { ItraceOptions } from "./itrace-options.js";
import type { PacketKind } from "./samples/packet-payloads.js";

export type SynthesizedKind = "branches" | "return" | "instructions" | "cycles" | "transactions" | PacketKind;

/** The index of each synthesized event among all events of a run. */
export type EventIndexes = Partial<Record<SynthesizedKind, number>>;

/** Which of the optional packets a trace can hold. */
export interface TraceContents {
  readonly powerEvents: boolean;
  readonly eventTrace: boolean;
  readonly interruptFlag: boolean;
}

/** The events that these options synthesize, in the order in which they get their ids. */
export function synthesizedKinds(
  options: ItraceOptions,
  splitsReturns: boolean,
  contents: TraceContents,
): SynthesizedKind[] {
  const wanted: [boolean, ...SynthesizedKind[]][] = [
    [options.branches, "branches"],
    [options.branches && splitsReturns, "return"],
    [options.instructions, "instructions"],
    [options.cycles, "cycles"],
    [options.transactions, "transactions"],
    [options.ptwrites, "ptwrite"],
    [options.power, "cbr", "psb"],
    [options.power && contents.powerEvents, "mwait", "pwre", "exstop", "pwrx"],
    [options.interrupts && contents.eventTrace, "evt"],
    [options.interrupts && contents.interruptFlag, "iflag"],
  ];
  return wanted.flatMap(([isWanted, ...kinds]) => (isWanted ? kinds : []));
}
