import type { SampleBatch } from "../../synth/sample-batch.js";
import type { Threads } from "../../synth/threads.js";
import { RecordType } from "../perf-data/record.js";
import { parseComm, parseTask } from "../perf-data/sideband.js";
import type { Job } from "./job.js";
import type { WindowRecords } from "./window-records.js";

/** Tells the stacks when a thread starts, execs or ends. */
export function noteLifeEvent(record: WindowRecords, threads: Threads, job: Job, batch: SampleBatch): void {
  if (record.type === RecordType.Comm) {
    const comm = parseComm(record);
    // A timeless trace is decoded after all its thread's records, so an exec has no place in it.
    if (comm?.exec && job.decoding === "timed") threads.exec(comm.tid);
  } else if (record.type === RecordType.Fork || record.type === RecordType.Exit) {
    const task = parseTask(record);
    if (task && record.type === RecordType.Exit) threads.exit(task.tid, batch);
    else if (task) threads.fork(task.parentTid, task.tid, task.pid !== task.parentPid);
  }
}
