import type { SiteTable } from "../../../decoder/code/sites.js";
import { RowKind } from "../../../decoder/flow/row-layout.js";
import type { DecoderObserver } from "../../../decoder/flow/settings.js";
import { Packet } from "../../../decoder/packets/packet.js";
import type { Switches } from "../../../synth/itrace-options.js";
import type { ThreadContext } from "../../../synth/samples/sample-batch.js";
import { Timebase } from "../../../synth/timebase.js";
import type { ByteSource } from "../../base/byte-source.js";
import { ItraceError } from "../../base/errors.js";
import type { ChunkWriter } from "../../output/chunk-writer.js";
import { packetLines, rowLine } from "../../output/log/log-lines.js";
import { LogWriter } from "../../output/log/log-writer.js";
import { whenText } from "../../output/text/line-start.js";
import { createIdentity, EventTable } from "../../perf-data/event-table.js";
import { TimeOrigin } from "../../perf-data/time-origin.js";
import { RecordClass } from "../../scan/record-index.js";
import { RecordOrder } from "../../scan/record-order.js";
import type { Job, Window } from "../job.js";
import { WindowRecords } from "./records.js";

const EVERYTHING: Window = { start: Number.NEGATIVE_INFINITY, end: Number.POSITIVE_INFINITY, bytes: 0 };

/** By their type. */
// biome-ignore format: a table
const RECORD_NAMES = [
  undefined, "MMAP", "LOST", "COMM", "EXIT", "THROTTLE", "UNTHROTTLE", "FORK", "READ", "SAMPLE", "MMAP2", "AUX",
  "ITRACE_START", "LOST_SAMPLES", "SWITCH", "SWITCH_CPU_WIDE", "NAMESPACES", "KSYMBOL", "BPF_EVENT", "CGROUP", "TEXT_POKE",
];

/** The letter `d`: the records of each window, and then its packets with what they were decoded to. */
export class DebugLog {
  private readonly writer: LogWriter;
  private readonly origin: TimeOrigin;
  private readonly timebase: Timebase | undefined;
  private readonly events: EventTable;
  private readonly records: WindowRecords;
  private wantsRecords: boolean;

  constructor(
    private readonly job: Job,
    private readonly flags: Switches,
    file: ByteSource,
    out: ChunkWriter,
  ) {
    const { scan, output, decoding } = job;
    if (flags.on.includes("o") && output.format !== "text")
      throw new ItraceError("USAGE", "d+o puts the log among printed text: without +o it goes to intel_pt.log");
    const conversion = decoding === "timed" ? scan.trace?.conversion : undefined;
    this.timebase = conversion && new Timebase(conversion);
    this.origin = new TimeOrigin(scan.originSeconds);
    this.events = new EventTable(scan.attrs);
    const moments = new RecordOrder(this.events, this.origin, scan.isTimed);
    this.records = new WindowRecords({ ...job, recordClasses: RecordClass.All }, file, moments);
    this.wantsRecords = !flags.off.includes("a") && !flags.on.includes("e");
    this.writer = new LogWriter(flags, out, scan.file.fd);
  }

  /** With `+a`, the first window has all records, also those that `--time` leaves out. */
  beginWindow(window: Window): void {
    if (!this.wantsRecords) return;
    const { records } = this;
    const wantsAll = this.flags.on.includes("a");
    this.wantsRecords = !wantsAll;
    for (records.load(wantsAll ? EVERYTHING : window); records.moment < Number.POSITIVE_INFINITY; records.advance())
      this.writer.add("# records", this.recordLine());
  }

  observe(queue: number, sites: SiteTable, contexts: readonly ThreadContext[]): DecoderObserver {
    const { writer, timebase } = this;
    const { cpu, tid } = this.job.scan.queues[queue];
    const heading = `# queue ${queue}, ${cpu >= 0 ? `cpu ${cpu}` : `thread ${tid}`}`;
    const packet = new Packet();
    const timeText = (ticks: number): string => (timebase ? this.timeText(timebase.nanoseconds(ticks)) : "");
    const legend = { sites, contexts, timeText };
    return {
      onPackets: (bytes, position) => writer.add(heading, packetLines(packet, bytes, position)),
      onRows: (rows, first) => {
        for (let row = first; row < rows.length; row++) {
          writer.add(heading, rowLine(rows, row, legend));
          if (rows.kind[row] === RowKind.Error) writer.markError(heading);
        }
      },
    };
  }

  close(): void {
    this.writer.close();
  }

  private recordLine(): string {
    const { records } = this;
    const identity = createIdentity();
    this.events.readIdentity(records, identity);
    const { pid, tid, cpu } = identity;
    const what = `${RECORD_NAMES[records.type] ?? `type ${records.type}`}, ${records.size} bytes`;
    const position = records.position.toString(16).padStart(8, "0");
    return `${position}  ${this.timeText(this.origin.timeOf(identity))}${what}, cpu ${cpu}, thread ${pid}/${tid}\n`;
  }

  private timeText(time: number): string {
    return Number.isFinite(time) ? whenText(this.origin.absolute(time), true).trimStart() : "";
  }
}
