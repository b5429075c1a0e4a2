import { closeSync, createReadStream, fstatSync, openSync, statSync } from "node:fs";
import { join } from "node:path";
import { FileSource, readBytes } from "../byte-source.js";
import { ItraceError, reasonOf } from "../errors.js";
import { type Contents, LITTLE_ENDIAN, PIPE_HEADER_SIZE } from "./contents.js";
import { defaultEventName } from "./event-name.js";
import { eventDescriptionsOf } from "./features.js";
import { readFileHeader } from "./file-header.js";
import { readPipeHeader } from "./pipe-header.js";
import { signatureOf } from "./signature.js";

/** An open recording. Whatever the input was, `source` has plain little-endian records from `dataStart` to `dataEnd`. */
export interface PerfData extends Contents {
  source: FileSource;
  wasPipe: boolean;
  /** The input, if it was a directory such as `perf record --kcore` writes. */
  directory: string | undefined;
  close(): void;
}

/** Opens a path or a stream. It throws only if nothing can be had, and lists what was lost in `damage`. */
export async function openPerfData(input: string | AsyncIterable<Uint8Array>, signal?: AbortSignal): Promise<PerfData> {
  const directory = typeof input === "string" && statSync(input).isDirectory() ? input : undefined;
  const path = directory === undefined ? input : join(directory, "data");
  const source = await openSource(path, signal);
  const head = readBytes(source, 0, PIPE_HEADER_SIZE);
  const plain = signatureOf(head, source.name) === "little-endian";
  const wasPipe = head.length === PIPE_HEADER_SIZE && head.readUInt32LE(8) === PIPE_HEADER_SIZE;
  const contents = wasPipe
    ? readPipeHeader(source, PIPE_HEADER_SIZE, source.size)
    : readFileHeader(source, LITTLE_ENDIAN);
  if (!plain || contents === undefined) throw new ItraceError("UNSUPPORTED", `${source.name} is compressed`);
  const described = eventDescriptionsOf(contents.features) ?? [];
  contents.attrs.forEach((attr, index) => {
    attr.name ||= described[index]?.name || defaultEventName(attr);
  });
  return { ...contents, source, wasPipe, directory, close: () => closeSync(source.fd) };
}

async function openSource(input: string | AsyncIterable<Uint8Array>, signal?: AbortSignal): Promise<FileSource> {
  try {
    if (typeof input === "string" && statSync(input).isFile()) {
      const fd = openSync(input, "r");
      return new FileSource(fd, fstatSync(fd).size, input);
    }
  } catch (cause) {
    throw new ItraceError("READ_FAILED", `cannot read ${input}: ${reasonOf(cause)}`, { cause });
  }
  const { spool } = await import("./rewrite/spool.js");
  return typeof input === "string" ? spool(createReadStream(input), input, signal) : spool(input, "the input", signal);
}
