import { resolve } from "node:path";
import { type ByteSource, memorySource } from "../base/byte-source.js";
import { ItraceError } from "../base/errors.js";
import { requireFile } from "../base/files/text-file.js";
import { ElfFile } from "../machine/elf/elf-file.js";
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
      const { path, bytes, address } = image;
      const size = bytes?.length ?? requireFile(path);
      if (address !== undefined) return [atAddress(image, address, size)];
      return byHeaders(image, bytes ? memorySource(bytes) : files.open(path));
    });
  } finally {
    files.close();
  }
}

/** The images that are in memory, by the paths of their mappings. */
export function contentsOf(images: readonly RawImage[] = []): Map<string, Uint8Array> {
  return new Map(images.flatMap(({ path, bytes }) => (bytes ? [[resolve(path), bytes]] : [])));
}

function atAddress({ path, offset = 0 }: RawImage, address: bigint, fileSize: number): RawMapping {
  if (BigInt.asUintN(64, address) !== address) throw new ItraceError("USAGE", `the address of ${path} exceeds 64 bits`);
  if (!(Number.isInteger(offset) && offset >= 0 && offset < fileSize))
    throw new ItraceError("USAGE", `${path} has ${fileSize} bytes, so none is at offset ${offset}`);
  return { path: resolve(path), address, size: fileSize - offset, offset };
}

function byHeaders({ path, offset }: RawImage, file: ByteSource | undefined): RawMapping[] {
  const code = (file && ElfFile.open(file))?.loads.filter(({ isExecutable }) => isExecutable) ?? [];
  if (code.length === 0 || offset !== undefined) {
    const reason = code.length === 0 ? "has no ELF program header for code" : "has an offset";
    throw new ItraceError("USAGE", `${path} ${reason}, so it needs an address: FILE@ADDRESS[+OFFSET]`);
  }
  return code.map((it) => ({ path: resolve(path), address: it.address, size: it.fileSize, offset: it.offset }));
}
