import { Instruction, MAX_INSTRUCTION_SIZE } from "../../../decoder/code/x86/instruction.js";
import type { Image } from "../../machine/images/image.js";

const BUFFER_BYTES = 4096;

/** Decodes the instructions of an image. It is quick where offsets mostly ascend. */
export class CodeReader {
  private readonly instruction = new Instruction();
  private readonly code = new Uint8Array(BUFFER_BYTES);
  private start = 0;
  private length = 0;

  constructor(
    private readonly image: Image,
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
}
