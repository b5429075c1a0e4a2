import type { Code } from "../../src/testing/encode/assembler.js";
import { CLOCK_2400MHZ, crystal, crystalEdge } from "../../src/testing/encode/clock.js";
import { Packets } from "../../src/testing/encode/packets.js";
import { run, type Step } from "../../src/testing/model/interpreter.js";
import { DEFAULT_ENCODING, Processor } from "../../src/testing/model/processor.js";
import { Random } from "../../src/testing/model/random.js";

export const CLOCK = CLOCK_2400MHZ;
export const PSB_BYTES = DEFAULT_ENCODING.psbBytes;

const MTC_PERIOD = 3;
export const TICKS_PER_MTC = Number(crystalEdge(CLOCK, 1n << BigInt(MTC_PERIOD)));

/** The pace that gives about one MTC for two TNT packets, as hardware does. */
const ENCODING = { ...DEFAULT_ENCODING, mtcPeriod: MTC_PERIOD, ticksPerInstruction: 23 };

/** Notes where the time is in the packets. */
class TimedPackets extends Packets {
  readonly mtcs: number[] = [];
  readonly stamps: { offset: number; tsc: bigint }[] = [];

  override mtc(payload: bigint) {
    this.mtcs.push(this.length + 1);
    return super.mtc(payload);
  }

  override tsc(tsc: bigint) {
    this.stamps.push({ offset: this.length, tsc });
    return super.tsc(tsc);
  }
}

/** The trace of a thread from being switched in to being interrupted, encoded once and replayed at any time. */
export class Burst {
  private readonly packets = new TimedPackets();
  private readonly processor: Processor;
  private readonly psbSize: number;

  constructor(random: Random) {
    this.processor = new Processor(ENCODING, CLOCK, random, this.packets);
    this.processor.enable(0n, { psb: true });
    this.psbSize = this.packets.length;
  }

  get size() {
    return this.packets.length;
  }

  /** Its duration in MTC periods. */
  get periods() {
    return this.packets.mtcs.length + 1;
  }

  add(step: Step) {
    this.processor.execute(step);
  }

  interruptBefore(step: Step) {
    this.add({ ...step, kind: "async", size: 0, next: step.ip, taken: true, indirect: false });
  }

  /** The bytes for a start at an MTC period. Without `psb`, only the timing packets of the first PSB+ remain. */
  replay(period: number, psb: boolean) {
    const { mtcs, stamps } = this.packets;
    const bytes = Buffer.from(this.packets.bytes);
    for (let i = 0; i < mtcs.length; i++) bytes[mtcs[i]] += period & 0xff;
    for (const stamp of stamps) {
      const tsc = stamp.tsc + BigInt(period) * BigInt(TICKS_PER_MTC);
      bytes.set(new Packets().tsc(tsc).tma(...crystal(CLOCK, tsc)).bytes, stamp.offset);
    }
    // Zeros are PAD packets, here in place of the PSBEND.
    return psb ? bytes : bytes.fill(0, this.psbSize - 2, this.psbSize).subarray(stamps[0].offset);
  }
}

/** Stretches that follow each other in a ring: the last one ends at `main`, where the first begins. */
export function encodeRing(code: Code, { burstBytes, ringBytes, seed }: Record<string, number>) {
  const random = new Random(seed);
  const main = code.address("main");
  const ring = [new Burst(random)];
  let encoded = 0;
  for (const step of run(code, { seed, limit: Infinity })) {
    const current = ring[ring.length - 1];
    const closes = step.ip === main && encoded + current.size >= ringBytes;
    if (closes || current.size >= burstBytes) {
      current.interruptBefore(step);
      if (closes) break;
      encoded += current.size;
      ring.push(new Burst(random));
    }
    ring[ring.length - 1].add(step);
  }
  return ring;
}
