import { posix } from "node:path";
import { unlessDamaged } from "../../base/errors.js";
import { readWholeFile, requireFile } from "../../base/files/text-file.js";
import { decodeText } from "../../base/text-lines.js";
import type { Binary } from "../images/binary.js";
import type { SourceLine } from "./debug-info.js";

const MAX_FILE_BYTES = 1 << 26;
const MAX_KEPT_BYTES = 1 << 26;

/** As in `orders.cpp:87`. */
export function srclineOf({ file, line }: Pick<SourceLine, "file" | "line">, isFullPath = false): string {
  return `${(isFullPath ? file : posix.basename(file)) || "??"}:${line}`;
}

/** Reads the source files that debug information names, and keeps the latest. */
export class SourceFiles {
  private readonly kept = new Map<string, readonly string[] | undefined>();
  private keptBytes = 0;

  /** The lines of a file, line 1 first. It is sought under the symfs, and then at its own path. */
  linesOf({ store }: Binary, file: string): readonly string[] | undefined {
    if (!this.kept.has(file)) {
      const text = readSource(store.paths.rooted(file)) ?? readSource(file);
      this.keptBytes += text?.length ?? 0;
      if (this.keptBytes > MAX_KEPT_BYTES) {
        this.kept.clear();
        this.keptBytes = text?.length ?? 0;
      }
      this.kept.set(file, text?.replace(/(\r\n|\r|\n)$/, "").split(/\r\n|\r|\n/));
    }
    return this.kept.get(file);
  }
}

/** A file without a size is no source, and one such as `/proc/kmsg` would never end. */
function readSource(path: string): string | undefined {
  return unlessDamaged(() => (requireFile(path) > 0 ? decodeText(readWholeFile(path, MAX_FILE_BYTES)) : undefined));
}
