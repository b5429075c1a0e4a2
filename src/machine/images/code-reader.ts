import { bitsOf } from "../../../decoder/code/address-space.js";
import type { Site, SiteTable } from "../../../decoder/code/sites.js";
import { Instruction, InstructionKind, MAX_INSTRUCTION_SIZE } from "../../../decoder/code/x86/instruction.js";
import type { Mapping } from "../mapping.js";
import type { Image } from "./image.js";

const BUFFER_BYTES = 4096;
/** No compiler writes this much without a jump. */
const MAX_STRAIGHT_BYTES = 1 << 20;

/** Decodes the instructions of an image. It is quick where offsets mostly ascend. */
export class CodeReader {
  private readonly instruction = new Instruction();
  private readonly code = new Uint8Array(BUFFER_BYTES);
  private start = 0;
  private length = 0;

  constructor(
    readonly image: Image,
    readonly bits: number,
  ) {}

  /** Undefined where there is no valid code. The next call reuses the result. */
  at(offset: number): Instruction | undefined {
    if (offset < this.start || offset + MAX_INSTRUCTION_SIZE > this.start + this.length) {
      this.start = offset;
      this.length = this.image.read(this.code, offset);
    }
    const { instruction } = this;
    return instruction.decode(this.code, offset - this.start, this.length, this.bits) ? instruction : undefined;
  }

  /** The bytes of the instruction that `at` has just given. */
  bytesAt(offset: number): Uint8Array {
    return this.code.subarray(offset - this.start, offset - this.start + this.instruction.length);
  }

  /** The offsets of the instructions from `start` on, up to `last` or the first that does not fall through. */
  straightFrom(start: number, last: number): number[] {
    const offsets = [start];
    for (let offset = start; offset < last; offsets.push(offset)) {
      const instruction = this.at(offset);
      if (!instruction || instruction.kind > InstructionKind.Conditional) break;
      offset += instruction.length;
    }
    return offsets;
  }
}

/** Follows the straight code that leads to a site, without making a site of each instruction. */
export class StraightCodeReader {
  private latest: CodeReader | undefined;

  constructor(private readonly sites: SiteTable<Mapping>) {}

  /**
   * The offsets in the image of the instructions from `distance` bytes before `last` up to and including that. Empty if
   * the code does not lead there, as after a gap in what was decoded.
   */
  offsetsUpTo(last: Site, distance: number): number[] {
    const mapping = this.sites.region(last);
    if (!mapping || distance < 0 || distance > Math.min(this.sites.offset(last), MAX_STRAIGHT_BYTES)) return [];
    const end = mapping.imageOffset + this.sites.offset(last);
    const offsets = this.readerOf(mapping, last).straightFrom(end - distance, end);
    return offsets.at(-1) === end ? offsets : [];
  }

  readerOf({ file: { image } }: Mapping, site: Site): CodeReader {
    const bits = bitsOf(this.sites.mode(site));
    if (this.latest?.image !== image || this.latest.bits !== bits) this.latest = new CodeReader(image, bits);
    return this.latest;
  }
}
