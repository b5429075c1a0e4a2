// The machine code of BPF programs, which perf asks the kernel for and keeps in the header.

import { Feature, type Features } from "./features.js";
import { FieldReader } from "./field-reader.js";
import { asBuffer } from "./layout.js";
import { RecordSize, type RecordView } from "./record.js";

/** One function of a program, as it was when the program was loaded. */
export interface BpfFunction {
  readonly address: bigint;
  readonly code: Uint8Array;
}

/** Offsets in the kernel's `bpf_prog_info`. In a recording its pointers are offsets in the data that follows it. */
const enum Info {
  Id = 4,
  CodeSize = 16,
  Code = 24,
  AddressCount = 104,
  Addresses = 112,
  Sizes = 120,
  End = 128,
}

/** The bits that say that the data has the code, and the addresses and sizes of its functions. */
const NEEDED_ARRAYS = 0b11001n;
const EVENT_LOAD = 1;

/** The id of the program that a BPF_EVENT record announces. It follows the KSYMBOL records of its functions. */
export function bpfLoadIdOf({ view, at, size }: RecordView): number | undefined {
  const body = at + RecordSize.Header;
  const isLoad = size >= RecordSize.Header + 8 && view.getUint16(body, true) === EVENT_LOAD;
  return isLoad ? view.getUint32(body + 4, true) : undefined;
}

/** The functions of each program, by its id. Damage costs the programs from there on. */
export function bpfProgramsOf(features: Features): Map<number, BpfFunction[]> {
  const bytes = asBuffer(features.get(Feature.BpfProgInfo) ?? new Uint8Array());
  const reader = new FieldReader(bytes);
  const take = (size: number): Buffer => bytes.subarray(reader.at, reader.skip(size) ? reader.at : 0);
  const programs = new Map<number, BpfFunction[]>();
  for (let left = reader.u32(); left > 0 && !reader.failed; left--) {
    const [infoSize, dataSize, arrays] = [reader.u32(), reader.u32(), reader.u64()];
    const [info, data] = [take(infoSize), take(dataSize)];
    if (!reader.failed && info.length >= Info.End && (arrays & NEEDED_ARRAYS) === NEEDED_ARRAYS)
      programs.set(info.readUInt32LE(Info.Id), functionsOf(info, data));
  }
  return programs;
}

/** The code of the functions lies one after another. */
function functionsOf(info: Buffer, data: Buffer): BpfFunction[] {
  const arrayAt = (field: Info): Buffer => data.subarray(Number(info.readBigUInt64LE(field)));
  const code = arrayAt(Info.Code).subarray(0, info.readUInt32LE(Info.CodeSize));
  const [addresses, sizes] = [new FieldReader(arrayAt(Info.Addresses)), new FieldReader(arrayAt(Info.Sizes))];
  const functions: BpfFunction[] = [];
  for (let at = 0; functions.length < info.readUInt32LE(Info.AddressCount); ) {
    const [address, size] = [addresses.u64(), sizes.u32()];
    if (addresses.failed || sizes.failed || at + size > code.length) break;
    functions.push({ address, code: code.subarray(at, at + size) });
    at += size;
  }
  return functions;
}
