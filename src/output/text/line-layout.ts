import type { Site } from "../../../decoder/code/sites.js";
import { grown } from "../../../decoder/memory/columns.js";
import type { SampleBatch, ThreadContext } from "../../../synth/samples/sample-batch.js";
import { escapeText } from "../../base/escape.js";
import { traceEventTypesOf } from "../../ftrace/recorded-events.js";
import { type EventAttr, EventType } from "../../perf-data/attr.js";
import { isBranchEvent, packetKindOf } from "../../perf-data/event-kinds.js";
import type { ChunkWriter } from "../chunk-writer.js";
import type { EncoderContext } from "../encoder.js";
import { AddressFormatter } from "./address-formatter.js";
import { callchainPart } from "./chain-parts.js";
import { type Field, fieldsFor, showsCallchain, type TextOptions } from "./fields.js";
import { flagsText } from "./flag-names.js";
import { type Fragment, type FragmentPool, SiteFragments } from "./fragments.js";
import { bytesText, disassemble, instructionAt } from "./instructions.js";
import { whenText, whoText } from "./line-start.js";
import { type Part, remembering, sitePart, writeAscii } from "./parts.js";
import { ipcPart, packetPart, traceEventPart } from "./payload-parts.js";
import { SiteLines } from "./site-lines.js";
import { srccodePart, srclineText } from "./source-parts.js";
import { branchStackPart, callIndentPart } from "./stack-parts.js";

const PERIOD_WIDTH = 10;
const SPACE = 0x20;
const ARROW = " => ";
const FLAG_VALUES = 1 << 16;
/** The software events whose `addr` is that of a page fault. */
const FAULT_EVENTS = [2n, 5n, 6n];

/**
 * How the samples of one event are printed: the thread, the time, and then `parts`. A line that depends on nothing but
 * its flags and its two addresses can be had faster, as a `source` and a `target`.
 */
export class LineLayout {
  readonly isHidden: boolean;
  readonly showsTime: boolean;
  readonly parts: readonly Part[];
  /** Whether a sample with a period of 1 is all in its source and target fragments. */
  readonly isPlain: boolean;
  readonly targets: SiteFragments;
  /** Whether a source is `sourceLead` and a described address, and a target `targetLead`, another and a newline. */
  readonly showsBothEnds: boolean;
  readonly sourceLead: (flags: number) => Fragment;
  readonly targetLead: Fragment;
  readonly formatter: AddressFormatter;

  private readonly fields: ReadonlySet<Field>;
  private readonly hasCallchain: boolean;
  private readonly label: string;
  private readonly lines: SiteLines;
  /** The source line follows the source address, unless a branch's target or its IPC comes between. */
  private readonly hasSrclineLast: boolean;
  /** For each site, the flags that its latest source fragment was made for, and that fragment. */
  private latestSources = new Int32Array(2048);
  private readonly sources = new Map<number, Fragment>();

  constructor(
    private readonly attr: EventAttr,
    private readonly options: TextOptions,
    private readonly encoding: EncoderContext,
    private readonly pool: FragmentPool,
  ) {
    const fields = fieldsFor(attr, options, encoding.events);
    const nameWidth = encoding.events.reduce((width, event) => Math.max(width, event.name.length), 0);
    const isBranch = isBranchEvent(attr);
    this.fields = fields;
    this.formatter = new AddressFormatter(encoding.sites, fields, options.alignsFiles);
    this.isHidden = fields.size === 0;
    this.showsTime = fields.has("time") && !options.timeSince;
    this.hasCallchain = fields.has("ip") && showsCallchain(attr, options);
    this.lines = new SiteLines(encoding.sites, fields, options);
    this.hasSrclineLast = fields.has("srcline") && isBranch && (fields.has("addr") || fields.has("ipc"));
    this.label = fields.has("event") ? `${escapeText(attr.name).padStart(nameWidth)}: ` : "";
    this.targets = new SiteFragments(pool, (site) => `${isBranch ? this.targetText(site) : ""}\n`);
    const first = fields.has("time") && options.timeSince ? [this.elapsedTimePart()] : [];
    const beforeSource = isBranch ? this.indentParts() : this.payloadParts();
    const [ipc, code] = [fields.has("ipc") ? [ipcPart] : [], this.instructionParts()];
    const srcline =
      this.hasSrclineLast && !this.hasCallchain ? [sitePart(pool, "ip", (site) => this.srclineText(site))] : [];
    const srccode = fields.has("srccode") ? [srccodePart(pool, this.lines, encoding.earlierLines)] : [];
    const last = isBranch ? [...ipc, ...srcline, ...code] : [...this.branchStackParts(), ...code, ...ipc];
    this.isPlain =
      !this.isHidden && !this.hasCallchain && [...first, ...beforeSource, ...last, ...srccode].length === 0;
    this.showsBothEnds = this.isPlain && isBranch && fields.has("ip") && fields.has("addr");
    this.sourceLead = remembering(pool, (flags) => `${this.leadText(flags)} `);
    this.targetLead = pool.share(ARROW);
    const newline = pool.share("\n");
    this.parts = [
      ...first,
      ...(fields.has("period") ? [writePeriod] : []),
      this.labelPart(),
      ...beforeSource,
      this.sourcePart(),
      ...(isBranch ? [sitePart(pool, "addr", (site) => this.targetText(site))] : []),
      ...last,
      (_batch, _sample, out) => pool.write(newline, out),
      ...srccode,
    ];
  }

  /** All that comes before the time. */
  threadText(context: ThreadContext): string {
    return whoText(context, this.fields, this.hasCallchain);
  }

  /** From the period up to and including the source address. An address nearly always has the same flags. */
  source(ip: Site, flags: number): Fragment {
    const latest = this.latestSources;
    const at = 2 * ip;
    return at < latest.length && latest[at] === flags + 1 ? latest[at + 1] : this.findSource(ip, flags);
  }

  private findSource(ip: Site, flags: number): Fragment {
    const key = ip * FLAG_VALUES + flags;
    const fragment = this.sources.get(key) ?? this.pool.add(this.leadText(flags) + this.sourceText(ip));
    this.sources.set(key, fragment);
    if (2 * ip >= this.latestSources.length) this.latestSources = grown(this.latestSources, 4 * ip);
    this.latestSources[2 * ip] = flags + 1;
    this.latestSources[2 * ip + 1] = fragment;
    return fragment;
  }

  private elapsedTimePart(): Part {
    const earlier = this.encoding.earlierLines;
    const { nanoseconds } = this.options;
    return (batch, sample, out) =>
      writeAscii(whenText(earlier.elapsed(batch.time[sample], this.options), nanoseconds), out);
  }

  private labelPart(): Part {
    const labelOf = remembering(this.pool, (flags) => this.labelText(flags));
    return (batch, sample, out) => this.pool.write(labelOf(batch.flags[sample]), out);
  }

  private indentParts(): Part[] {
    const { fields, pool, formatter } = this;
    if (!fields.has("callindent")) return [];
    const indent = callIndentPart(pool, formatter, this.encoding.earlierLines);
    const showsFileAlone = fields.has("dso") && !fields.has("ip") && !fields.has("addr");
    return showsFileAlone ? [sitePart(pool, "ip", (site) => `${formatter.file(site)}\t`), indent] : [indent];
  }

  private payloadParts(): Part[] {
    const { attr, fields, encoding } = this;
    const parts: Part[] = [];
    const kind = packetKindOf(attr);
    if (fields.has("trace"))
      parts.push(traceEventPart(traceEventTypesOf([attr], this.options.tracingData)[0], encoding, this.pool));
    if (fields.has("synth") && kind) parts.push(packetPart(kind));
    if (fields.has("addr")) parts.push(sitePart(this.pool, "addr", (site) => this.dataAddressText(site)));
    return parts;
  }

  private sourcePart(): Part {
    if (this.hasCallchain) return callchainPart(this.pool, this.encoding, this.fields, this.options);
    return sitePart(this.pool, "ip", (site) => this.sourceText(site));
  }

  private branchStackParts(): Part[] {
    const { fields, pool, formatter } = this;
    if (fields.has("brstack")) return [branchStackPart(pool, " ", (site) => formatter.branchEnd(site))];
    if (fields.has("brstacksym")) return [branchStackPart(pool, "", (site) => formatter.namedBranchEnd(site))];
    return fields.has("brstackoff") ? [branchStackPart(pool, " ", (site) => formatter.branchEndInFile(site))] : [];
  }

  private instructionParts(): Part[] {
    const { fields } = this;
    if (!fields.has("insnlen") && !fields.has("insn") && !fields.has("disasm")) return [];
    return [sitePart(this.pool, "ip", (site) => this.instructionText(site))];
  }

  private instructionText(site: Site): string {
    const { fields, encoding } = this;
    const bytes = instructionAt(encoding, site);
    return (
      (fields.has("insnlen") ? ` ilen: ${bytes.length}` : "") +
      (fields.has("insn") && bytes.length > 0 ? ` insn: ${bytesText(bytes)}` : "") +
      (fields.has("disasm") && bytes.length > 0 ? `\t\t${disassemble(encoding, site, bytes)}` : "")
    );
  }

  /** For a period of 1. */
  private leadText(flags: number): string {
    return (this.fields.has("period") ? `${"1".padStart(PERIOD_WIDTH)} ` : "") + this.labelText(flags);
  }

  private labelText(flags: number): string {
    return this.label + (this.fields.has("flags") ? `  ${flagsText(flags)} ` : "");
  }

  private sourceText(site: Site): string {
    const address = this.fields.has("ip") ? ` ${this.formatter.described(site)}` : "";
    return this.hasSrclineLast ? address : address + this.srclineText(site);
  }

  private srclineText(site: Site): string {
    return srclineText(this.lines.srcline(site));
  }

  private targetText(site: Site): string {
    return this.fields.has("addr") ? ARROW + this.formatter.described(site) : "";
  }

  private dataAddressText(site: Site): string {
    const isFault = this.attr.type === EventType.Software && FAULT_EVENTS.includes(this.attr.config);
    return isFault ? this.formatter.described(site) : this.formatter.address(site);
  }
}

function writePeriod(batch: SampleBatch, sample: number, out: ChunkWriter): void {
  const digits = String(batch.period[sample]);
  const width = Math.max(digits.length, PERIOD_WIDTH);
  out.reserve(width + 1);
  for (let place = 0, digit = digits.length - width; place <= width; place++, digit++) {
    out.bytes[out.at++] = digit >= 0 && digit < digits.length ? digits.charCodeAt(digit) : SPACE;
  }
}
