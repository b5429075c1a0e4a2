import { grown } from "../../../decoder/columns.js";
import type { Site } from "../../../decoder/sites.js";
import { EntryFlag } from "../../../synth/last-branches.js";
import type { SampleBatch, ThreadContext } from "../../../synth/sample-batch.js";
import { type EventAttr, EventType } from "../../perf-data/attr.js";
import { isBranchEvent } from "../../session/synthesized-attrs.js";
import type { ChunkWriter } from "../chunk-writer.js";
import type { Legend } from "../encoder.js";
import { escapeText } from "./escape.js";
import { type Field, fieldsFor, showsCallchain, type TextOptions } from "./fields.js";
import { flagsText } from "./flag-names.js";
import { type Piece, type PiecePool, SitePieces } from "./pieces.js";
import { Places } from "./places.js";

/** Writes one stretch of a sample's line. */
type Part = (batch: SampleBatch, sample: number, out: ChunkWriter) => void;

const PERIOD_WIDTH = 10;
const SPACE = 0x20;
const FLAG_VALUES = 1 << 16;
/** The software events whose `addr` is that of a page fault. */
const FAULT_EVENTS = [2n, 5n, 6n];
// biome-ignore format: a table
const BRANCH_TYPES = [
  "", "COND", "UNCOND", "IND", "CALL", "IND_CALL", "RET", "SYSCALL", "SYSRET", "COND_CALL", "COND_RET", "ERET", "IRQ",
  "SERROR", "NO_TX", "",
];

/**
 * How the samples of one event are printed: the thread, the time, and then `parts`. A line that depends on nothing but
 * its flags and its two addresses can be had faster, as an `opening` and a `closing`.
 */
export class LineLayout {
  readonly isHidden: boolean;
  readonly showsTime: boolean;
  readonly parts: Part[] = [];
  /** Whether a sample with a period of 1 is all in its opening and closing. */
  readonly isPlain: boolean;
  readonly closings: SitePieces;

  private readonly fields: ReadonlySet<Field>;
  private readonly places: Places;
  private readonly hasCallchain: boolean;
  private readonly label: string;
  /** For each site, the flags that its latest opening was made for, and that opening. */
  private latestOpenings = new Int32Array(2048);
  private readonly openings = new Map<number, Piece>();

  constructor(
    private readonly attr: EventAttr,
    options: TextOptions,
    legend: Legend,
    private readonly pool: PiecePool,
  ) {
    const fields = fieldsFor(attr, options);
    const nameWidth = legend.events.reduce((width, event) => Math.max(width, event.name.length), 0);
    const isBranch = isBranchEvent(attr);
    this.fields = fields;
    this.places = new Places(legend.sites, fields);
    this.isHidden = fields.size === 0;
    this.showsTime = fields.has("time");
    this.hasCallchain = fields.has("ip") && showsCallchain(attr, options);
    this.label = fields.has("event") ? `${escapeText(attr.name).padStart(nameWidth)}: ` : "";
    this.isPlain = !this.isHidden && !this.hasCallchain && (isBranch || !(fields.has("addr") || fields.has("brstack")));
    this.closings = new SitePieces(pool, (site) => `${isBranch ? this.targetText(site) : ""}\n`);
    this.addParts(isBranch);
  }

  /** All that comes before the time. */
  threadText({ comm, pid, tid, cpu }: ThreadContext): string {
    const { fields } = this;
    const ids = [...(fields.has("pid") ? [pid] : []), ...(fields.has("tid") ? [tid] : [])].map(String);
    const name = escapeText(comm);
    // perf pads by bytes.
    const padding = this.hasCallchain ? "" : " ".repeat(Math.max(0, 16 - Buffer.byteLength(name)));
    return (
      (fields.has("comm") ? `${padding}${name} ` : "") +
      (ids.length > 0 ? `${ids[0].padStart(5)}${ids.length > 1 ? `/${ids[1].padEnd(5)}` : ""} ` : "") +
      (fields.has("cpu") ? `[${cpu < 0 ? `-${String(-cpu).padStart(2, "0")}` : String(cpu).padStart(3, "0")}] ` : "")
    );
  }

  /** From the period up to and including the source address. An address nearly always has the same flags. */
  opening(ip: Site, flags: number): Piece {
    const latest = this.latestOpenings;
    const at = 2 * ip;
    return at < latest.length && latest[at] === flags + 1 ? latest[at + 1] : this.findOpening(ip, flags);
  }

  private findOpening(ip: Site, flags: number): Piece {
    const period = this.fields.has("period") ? `${"1".padStart(PERIOD_WIDTH)} ` : "";
    const key = ip * FLAG_VALUES + flags;
    const piece = this.openings.get(key) ?? this.pool.add(period + this.labelText(flags) + this.sourceText(ip));
    this.openings.set(key, piece);
    if (2 * ip >= this.latestOpenings.length) this.latestOpenings = grown(this.latestOpenings, 4 * ip);
    this.latestOpenings[2 * ip] = flags + 1;
    this.latestOpenings[2 * ip + 1] = piece;
    return piece;
  }

  private addParts(isBranch: boolean): void {
    const { fields, parts, pool } = this;
    const addr = (batch: SampleBatch, sample: number): Site => batch.addr[sample];
    if (fields.has("period")) parts.push(writePeriod);
    parts.push(
      this.byValue(
        (batch, sample) => batch.flags[sample],
        (flags) => this.labelText(flags),
      ),
    );
    if (!isBranch && fields.has("addr")) parts.push(this.bySite(addr, (site) => this.dataAddressText(site)));
    if (this.hasCallchain) parts.push(this.callchainPart());
    else
      parts.push(
        this.bySite(
          (batch, sample) => batch.ip[sample],
          (site) => this.sourceText(site),
        ),
      );
    if (isBranch) parts.push(this.bySite(addr, (site) => this.targetText(site)));
    else if (fields.has("brstack")) parts.push(this.branchStackPart());
    const newline = pool.share("\n");
    parts.push((_batch, _sample, out) => pool.write(newline, out));
  }

  private labelText(flags: number): string {
    return this.label + (this.fields.has("flags") ? `  ${flagsText(flags)} ` : "");
  }

  private sourceText(site: Site): string {
    return this.fields.has("ip") ? ` ${this.places.described(site)}` : "";
  }

  private targetText(site: Site): string {
    return this.fields.has("addr") ? ` => ${this.places.described(site)}` : "";
  }

  private dataAddressText(site: Site): string {
    const isFault = this.attr.type === EventType.Software && FAULT_EVENTS.includes(this.attr.config);
    return isFault ? this.places.described(site) : this.places.address(site);
  }

  private bySite(siteOf: (batch: SampleBatch, sample: number) => Site, textOf: (site: Site) => string): Part {
    const pieces = new SitePieces(this.pool, textOf);
    return (batch, sample, out) => this.pool.write(pieces.of(siteOf(batch, sample)), out);
  }

  private byValue(numberOf: (batch: SampleBatch, sample: number) => number, textOf: (value: number) => string): Part {
    const pieceOf = this.remembering(textOf);
    return (batch, sample, out) => this.pool.write(pieceOf(numberOf(batch, sample)), out);
  }

  private remembering(textOf: (value: number) => string): (value: number) => Piece {
    const pieces = new Map<number, Piece>();
    return (value) => {
      let piece = pieces.get(value);
      if (piece === undefined) {
        piece = this.pool.add(textOf(value));
        pieces.set(value, piece);
      }
      return piece;
    };
  }

  private callchainPart(): Part {
    const { pool } = this;
    const newline = pool.share("\n");
    const frames = new SitePieces(pool, (site) => `\t${this.places.frame(site)}\n`);
    return ({ callchains }, sample, out) => {
      pool.write(newline, out);
      for (let at = callchains.start[sample]; at < callchains.end[sample]; at++)
        pool.write(frames.of(callchains.words[at]), out);
    };
  }

  private branchStackPart(): Part {
    const { pool, places } = this;
    const sources = new SitePieces(pool, (site) => ` ${places.branchEnd(site)}`);
    const targets = new SitePieces(pool, (site) => `/${places.branchEnd(site)}`);
    const suffixOf = this.remembering(entryFlagsText);
    return ({ lastBranches: { words, start, end } }, sample, out) => {
      for (let at = start[sample]; at < end[sample]; at += 3) {
        pool.write(sources.of(words[at]), out);
        pool.write(targets.of(words[at + 1]), out);
        pool.write(suffixOf(words[at + 2]), out);
      }
    };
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

function entryFlagsText(flags: number): string {
  const prediction = flags & EntryFlag.Predicted ? "P" : flags & EntryFlag.Mispredicted ? "M" : "-";
  const transaction = `${flags & EntryFlag.InTransaction ? "X" : "-"}/${flags & EntryFlag.Abort ? "A" : "-"}`;
  return `/${prediction}/${transaction}/${(flags >> 4) & 0xffff}/${BRANCH_TYPES[(flags >> 20) & 15]} `;
}
