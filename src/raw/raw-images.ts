import { resolve } from "node:path";
import type { ByteSource } from "../base/byte-source.js";
import { ItraceError } from "../base/errors.js";
import { requireFile } from "../base/files/text-file.js";
import { ElfFile, SegmentType } from "../machine/elf/elf-file.js";
import { FilePool } from "../machine/images/file-pool.js";
import type { RawImage } from "./options.js";

export interface RawMapping {
  readonly path: string;
  readonly address: bigint;
  readonly size: number;
  readonly offset: number;
}

export function mappingsOf(images: readonly RawImage[]): RawMapping[] {
  const files = new FilePool();
  try {
    return images.flatMap((image) => {
      const size = requireFile(image.path);
      const { address } = image;
      return address === undefined ? byHeaders(image, files.open(image.path)) : [atAddress(image, address, size)];
    });
  } finally {
    files.close();
  }
}

function atAddress({ path, offset = 0 }: RawImage, address: bigint, fileSize: number): RawMapping {
  if (BigInt.asUintN(64, address) !== address) throw new ItraceError("USAGE", `the address of ${path} exceeds 64 bits`);
  if (!(Number.isInteger(offset) && offset >= 0 && offset < fileSize))
    throw new ItraceError("USAGE", `${path} has ${fileSize} bytes, so none is at offset ${offset}`);
  return { path: resolve(path), address, size: fileSize - offset, offset };
}

function byHeaders({ path, offset }: RawImage, file: ByteSource | undefined): RawMapping[] {
  const segments = (file && ElfFile.open(file))?.segments ?? [];
  const code = segments.filter(({ type, isExecutable }) => type === SegmentType.Load && isExecutable);
  if (code.length === 0 || offset !== undefined) {
    const reason = code.length === 0 ? "has no ELF program header for code" : "has an offset";
    throw new ItraceError("USAGE", `${path} ${reason}, so it needs an address: FILE@ADDRESS[+OFFSET]`);
  }
  return code.map((it) => ({ path: resolve(path), address: it.address, size: it.fileSize, offset: it.offset }));
}
