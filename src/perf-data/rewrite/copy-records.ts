import { checkpoint } from "../../base/abort.js";
import { type FileSource, readBytes } from "../../base/byte-source.js";
import { TemporaryFile } from "../../base/files/temporary-file.js";
import type { Damage } from "../record.js";
import { RecordCursor } from "../record-cursor.js";

const BYTES_BETWEEN_CHECKPOINTS = 1 << 20;

/** The records that are to be rewritten, and where to say what is wrong with them. */
export interface RewriteRange {
  source: FileSource;
  start: number;
  end: number;
  littleEndian: boolean;
  damage: Damage[];
  signal: AbortSignal | undefined;
}

/**
 * Makes a file of what `rewrite` writes for each record, followed by the record's payload. In the new file the records
 * have the same `start`, and go on to its end.
 */
export function copyRecords(
  range: RewriteRange,
  rewrite: (record: RecordCursor, file: TemporaryFile) => void,
): Promise<FileSource> {
  const { source, signal } = range;
  return TemporaryFile.from(source.name, async (file) => {
    const cursor = new RecordCursor(source, range.start, range.end, range.littleEndian);
    file.skip(range.start);
    let checked = 0;
    while (cursor.next()) {
      rewrite(cursor, file);
      const payloadEnd = cursor.position + cursor.size + cursor.payloadSize;
      for (let at = payloadEnd - cursor.payloadSize; at < payloadEnd; at += BYTES_BETWEEN_CHECKPOINTS) {
        file.write(readBytes(source, at, Math.min(BYTES_BETWEEN_CHECKPOINTS, payloadEnd - at)));
      }
      if (file.size - checked >= BYTES_BETWEEN_CHECKPOINTS) {
        checked = file.size;
        await checkpoint(signal);
      }
    }
    range.damage.push(...cursor.damage);
  });
}
