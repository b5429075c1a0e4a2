// What the flags of sample-flags.ts mean.

import { ItraceError } from "../errors.js";
import { itraceOptionsOf } from "../library/jobs.js";
import type { PrintOptions, SampleOptions } from "../library/options.js";
import { parseFieldChoice } from "../output/text/fields.js";
import type { EventRequest } from "../session/made-events/requests.js";
import type { RecordingFlags } from "./recording-run.js";

export interface SampleFlags extends RecordingFlags {
  /** True if the flag has no value. */
  itrace?: string | boolean;
  returnEvent?: boolean;
  symbols?: string[];
  dsos?: string[];
  comms?: string[];
  strip?: boolean;
  event?: EventRequest[];
}

export interface TextFlags extends SampleFlags {
  fields?: string[];
  ns?: boolean;
  hideCallGraph?: boolean;
  maxStack?: number;
  reltime?: boolean;
  deltatime?: boolean;
  showMmapEvents?: boolean;
  showTaskEvents?: boolean;
  showSwitchEvents?: boolean;
  insnTrace?: boolean;
  "insnTrace=raw"?: boolean;
  "insnTrace=disasm"?: boolean;
  callTrace?: boolean;
  callRetTrace?: boolean;
  xed?: boolean;
  json?: boolean;
}

const CALL_FIELDS = "-ip,-addr,-event,-period,+callindent";

/** Flags that stand for some letters, some fields, and `--ns`. */
export const SHORTHANDS = [
  { flag: "insn-trace", key: "insnTrace", letters: "i0nse", fields: "+insn,-event,-period" },
  { flag: "insn-trace=raw", key: "insnTrace=raw", letters: "i0nse", fields: "+insn,-event,-period" },
  { flag: "insn-trace=disasm", key: "insnTrace=disasm", letters: "i0nse", fields: "+disasm,-event,-period" },
  { flag: "call-trace", key: "callTrace", letters: "cewp", fields: CALL_FIELDS },
  { flag: "call-ret-trace", key: "callRetTrace", letters: "crewp", fields: `${CALL_FIELDS},+flags` },
] as const;

/** It checks the letters, so that wrong usage is reported before a large file is read. */
export function sampleOptionsOf(flags: SampleFlags, defaultLetters?: string): SampleOptions {
  const { returnEvent, symbols, dsos, comms, event: events } = flags;
  const letters = flags.itrace ?? (events ? "" : true);
  const itrace = letters === true ? defaultLetters : letters;
  itraceOptionsOf(itrace);
  return { itrace, events, returnEvent, symbols, dsos, comms };
}

export function printOptionsOf(flags: TextFlags, defaultLetters?: string): PrintOptions {
  const shorthands = SHORTHANDS.filter(({ key }) => flags[key]);
  const shown = { mmap: flags.showMmapEvents, task: flags.showTaskEvents, switch: flags.showSwitchEvents };
  const letters = [...shorthands.map((shorthand) => shorthand.letters), flags.itrace].filter(
    (part) => typeof part === "string",
  );
  const itrace = flags.itrace === false || letters.length === 0 ? flags.itrace : letters.join("");
  return {
    ...sampleOptionsOf({ ...flags, itrace }, defaultLetters),
    fields: fieldsOf(flags),
    nanoseconds: flags.ns || shorthands.length > 0,
    hideCallchains: flags.hideCallGraph,
    maxStack: flags.maxStack,
    timeSince: flags.reltime ? "first" : flags.deltatime ? "previous" : undefined,
    show: (["mmap", "task", "switch"] as const).filter((name) => shown[name]),
    alignFiles: flags.callTrace,
    json: flags.json,
  };
}

function fieldsOf({ fields = [], xed }: TextFlags): string[] {
  const chosen = xed ? fields.map((list) => list.replace(/\binsn\b/g, "disasm")) : fields;
  const showsCode = chosen.map(parseFieldChoice).some((choice) => choice.added.includes("disasm"));
  if (xed && !showsCode) throw new ItraceError("USAGE", "--xed needs --insn-trace, or the field insn");
  return chosen;
}
