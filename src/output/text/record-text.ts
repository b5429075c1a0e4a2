// The lines of `--show-mmap-events`, `--show-task-events` and `--show-switch-events`.

import { escapeText } from "../../base/escape.js";
import { RecordType, type RecordView } from "../../perf-data/record.js";
import { type Mmap, parseComm, parseMmap, parseSwitch, parseTask } from "../../perf-data/sideband.js";
import type { ShownRecords } from "./fields.js";
import { prefixedHex } from "./packet-text.js";

export const SHOWN_TYPES: Record<ShownRecords, readonly RecordType[]> = {
  mmap: [RecordType.Mmap, RecordType.Mmap2],
  task: [RecordType.Comm, RecordType.Fork, RecordType.Exit],
  switch: [RecordType.Switch, RecordType.SwitchCpuWide],
};

const MAP_SHARED = 1;

/** The thread that a record is about, if it names one. It need not be the one that wrote the record. */
export function subjectOf(record: RecordView): { pid: number; tid: number } | undefined {
  if (record.type === RecordType.Comm) return parseComm(record);
  if (SHOWN_TYPES.task.includes(record.type)) return parseTask(record);
  return SHOWN_TYPES.mmap.includes(record.type) ? parseMmap(record) : undefined;
}

/** What follows `PERF_RECORD_`. Undefined if the record is too short. */
export function recordText(record: RecordView): string | undefined {
  if (SHOWN_TYPES.switch.includes(record.type)) return switchText(record);
  if (SHOWN_TYPES.mmap.includes(record.type)) {
    const mmap = parseMmap(record);
    return mmap && mmapText(mmap);
  }
  if (record.type === RecordType.Comm) {
    const comm = parseComm(record);
    return comm && `COMM${comm.exec ? " exec" : ""}: ${escapeText(comm.name)}:${comm.pid}/${comm.tid}`;
  }
  const task = parseTask(record);
  const name = record.type === RecordType.Fork ? "FORK" : "EXIT";
  return task && `${name}(${task.pid}:${task.tid}):(${task.parentPid}:${task.parentTid})`;
}

function mmapText(mmap: Mmap): string {
  const { protection, flags = 0 } = mmap;
  const range = `${prefixedHex(mmap.start)}(${prefixedHex(mmap.length)}) @ ${prefixedHex(mmap.pageOffset)}`;
  const [thread, path] = [`${mmap.pid}/${mmap.tid}`, escapeText(mmap.path)];
  if (protection === undefined) return `MMAP ${thread}: [${range}]: ${mmap.executable ? "x" : "r"} ${path}`;
  const access = [..."rwx"].map((letter, bit) => (protection & (1 << bit) ? letter : "-")).join("");
  return `MMAP2 ${thread}: [${range} ${identityText(mmap)}]: ${access}${flags & MAP_SHARED ? "s" : "p"} ${path}`;
}

function identityText({ file, buildId }: Mmap): string {
  if (!file) return `<${buildId}>`;
  const device = [file.major, file.minor].map((number) => number.toString(16).padStart(2, "0")).join(":");
  return `${device} ${file.inode} ${file.generation}`;
}

function switchText(record: RecordView): string | undefined {
  const change = parseSwitch(record);
  if (!change) return undefined;
  const direction = (change.out ? (change.preempted ? "OUT preempt" : "OUT") : "IN").padEnd(11);
  if (record.type === RecordType.Switch) return `SWITCH ${direction}`;
  const other = `${String(change.otherPid).padStart(5)}/${String(change.otherTid).padEnd(5)}`;
  return `SWITCH_CPU_WIDE ${direction}  ${change.out ? "next" : "prev"} pid/tid: ${other}`;
}
