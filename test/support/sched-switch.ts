// Recordings of Linux before 4.3, in which a tracepoint tells of switches.
import { writeTracingSections } from "../../src/ftrace/tracing-sections.js";
import { ByteWriter } from "../../src/testing/encode/byte-writer.js";
import { SAMPLE } from "../../src/testing/encode/perf-attrs.js";

const NAME = "sched:sched_switch";
const ID = 7;
const FORMAT = `name: sched_switch\nID: ${ID}\nformat:\n\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n
\tfield:pid_t next_pid;\toffset:4;\tsize:4;\tsigned:1;\n\nprint fmt: "next_pid=%d", REC->next_pid\n`;

const none = Buffer.alloc(0);
const tracingData = writeTracingSections({
  ...{ littleEndian: true, longSize: 8, pageSize: 4096, formats: [{ system: "sched", bytes: Buffer.from(FORMAT) }] },
  ...{ headerPage: none, headerEvent: none, kallsyms: none, printkFormats: none, savedCommands: none },
});
const sampleType = SAMPLE.identifier | SAMPLE.tid | SAMPLE.time | SAMPLE.cpu | SAMPLE.raw;

/** Options for `recordFlow`. */
export const WITH_SCHED_SWITCH = {
  switches: "tracepoint" as const,
  attrs: [{ name: NAME, type: 2, config: ID, sampleType }],
  features: { 1: tracingData },
};

export const schedSwitch = (file, origin, nextTid) =>
  file.sample(NAME, { ip: 0n, ...origin, raw: new ByteWriter().u32(ID, nextTid).bytes });
